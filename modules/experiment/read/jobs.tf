# What each job file says, with the files that it includes: its ${name}s and its fixed disk names.
# A script is left alone: it gets its values in the environment, and ${name} there is the shell's.

locals {
  comment = { fio = "/(?m)[#;].*$/", vdbench = "/(?m)^[ \\t]*[#*/].*$/", pgbench = "/(?m)^[ \\t]*--.*$/" }

  # By tool and path, without comments.
  bare_files = {
    for key, uses in { for f in local.file_uses : "${f.tool} ${f.path}" => f... if can(local.comment[f.tool]) && can(local.files[f.path]) } :
    key => { file = "${local.folder}/${uses[0].path}", text = replace(local.files[uses[0].path], local.comment[uses[0].tool], "") }
  }
  notable_lines = {
    for key, f in local.bare_files : key => [
      for n, text in split("\n", f.text) : {
        file     = f.file
        at       = "line ${n + 1}"
        pieces   = regexall(local.token, text)
        names    = flatten(regexall(local.reference, text))
        unclosed = can(regex("\\$\\{[^}]*$", text))
      } if strcontains(text, "$${") || strcontains(text, "/dev/sd")
    ]
  }

  includes = { for f in concat(local.included_1, local.included_2, local.included_3) : f.file => f.path... }
  file_families = {
    for path, _ in local.files : path => distinct(flatten([
      path, [
        for a in lookup(local.includes, "${local.folder}/${path}", []) : [
          a, [for b in lookup(local.includes, "${local.folder}/${a}", []) : [b, lookup(local.includes, "${local.folder}/${b}", [])]]
        ]
      ]
    ]))
  }

  fio_disk = "filename|directory|opendir|cpuio|\\[/dev/"
  job_files = {
    for key, uses in { for f in local.top_files : "${f.tool} ${f.path}" => f... } : key => {
      file  = "${local.folder}/${uses[0].path}"
      lines = flatten([for path in lookup(local.file_families, uses[0].path, []) : try(local.notable_lines["${uses[0].tool} ${path}"], [])])
      diskless = uses[0].tool == "fio" && !anytrue([
        for path in lookup(local.file_families, uses[0].path, []) : can(regex(local.fio_disk, replace(local.files[path], local.comment.fio, "")))
      ])
    }
  }
}
