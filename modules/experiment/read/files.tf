# Reads each job file, include and script once.

locals {
  # A workload that no step uses still brings its files, so that a run's record can be planned again.
  named_files = flatten([
    [
      for w in local.filled_workloads : [
        for path in compact(concat([lookup(w, "file", "")], lookup(w, "scripts", []))) : { name = w.name, tool = w.tool, path = path }
      ]
    ],
    [
      for name, w in local.document.workloads : [
        for path in compact(concat([lookup(w, "file", "")], lookup(w, "scripts", []))) :
        { name = name, tool = w.tool, path = path } if !strcontains(path, "$${")
      ] if local.sound
    ],
  ])
  top_files = [
    for uses in { for f in local.named_files : "${f.name} ${f.path}" => f... } : {
      file = local.yaml_paths.blueprint
      at   = "workloads.${uses[0].name}.${uses[0].tool == "pgbench" ? "scripts" : "file"}"
      tool = uses[0].tool
      name = uses[0].path
      path = replace(uses[0].tool == "pgbench" ? split("@", uses[0].path)[0] : uses[0].path, local.path_clutter, "$${1}$${3}")
    }
  ]

  outside_path = "^(/|~|[A-Za-z]:)|(^|/)\\.\\.(/|$)"
  include_line = {
    fio     = "(?m)^[ \\t\uFEFF]*include[ \\t]+([^#;\\r\\n]*[^#;\\s])"
    vdbench = "(?m)^[ \\t\uFEFF]*include=\"?([^\\s\",]+)"
  }

  # HCL cannot recurse, so includes are followed three deep.
  included_1 = flatten([
    for f in local.top_files : [
      for match in regexall(local.include_line[f.tool], try(file("${local.folder}/${f.path}"), "")) :
      { file = "${local.folder}/${f.path}", at = "include ${match[0]}", tool = f.tool, name = match[0], path = replace("${dirname(f.path)}/${match[0]}", local.path_clutter, "$${1}$${3}") }
    ] if can(local.include_line[f.tool]) && !can(regex(local.outside_path, f.name))
  ])
  included_2 = flatten([
    for f in local.included_1 : [
      for match in regexall(local.include_line[f.tool], try(file("${local.folder}/${f.path}"), "")) :
      { file = "${local.folder}/${f.path}", at = "include ${match[0]}", tool = f.tool, name = match[0], path = replace("${dirname(f.path)}/${match[0]}", local.path_clutter, "$${1}$${3}") }
    ] if can(local.include_line[f.tool]) && !can(regex(local.outside_path, f.name))
  ])
  included_3 = flatten([
    for f in local.included_2 : [
      for match in regexall(local.include_line[f.tool], try(file("${local.folder}/${f.path}"), "")) :
      { file = "${local.folder}/${f.path}", at = "include ${match[0]}", tool = f.tool, name = match[0], path = replace("${dirname(f.path)}/${match[0]}", local.path_clutter, "$${1}$${3}") }
    ] if can(local.include_line[f.tool]) && !can(regex(local.outside_path, f.name))
  ])

  file_uses = concat(local.top_files, local.included_1, local.included_2, local.included_3)
  file_texts = {
    for path, _ in { for f in local.file_uses : f.path => true... if !can(regex(local.outside_path, f.name)) } :
    path => try(replace(trimprefix(file("${local.folder}/${path}"), local.byte_order_mark), local.line_end, "\n"), null)
  }
  files = { for path, text in local.file_texts : path => text if text != null }

  missing_files = [for f in local.file_uses : f if !can(regex(local.outside_path, f.name)) && !can(local.files[f.path])]

  file_errors = flatten([
    [
      for f in local.file_uses : { file = f.file, at = f.at, say = "\"${f.name}\" is outside the blueprint's folder. Copy it in, and give a relative path without \"..\"." }
      if can(regex(local.outside_path, f.name))
    ],
    [
      for f in local.missing_files : { file = f.file, at = f.at, say = "${f.path} is not UTF-8 text. Save it as UTF-8." }
      if try(fileexists("${local.folder}/${f.path}"), false)
    ],
    [
      for f in local.missing_files : {
        file  = f.file
        at    = f.at
        say   = "there is no file ${f.path} in the blueprint's folder.${strcontains(f.name, "$${") ? " An include cannot use $${name}." : ""}"
        word  = f.path
        among = try([for name in fileset("${local.folder}/${dirname(f.path)}", "*") : trimprefix("${dirname(f.path)}/${name}", "./")], [])
      } if !try(fileexists("${local.folder}/${f.path}"), false)
    ],
    [
      for f in local.top_files : { file = f.file, at = f.at, say = "${f.path} is empty. Write the job in it." }
      if try(trimspace(local.files[f.path]) == "", false)
    ],
    [
      for f in local.included_3 : { file = "${local.folder}/${f.path}", say = "includes go more than three deep here, or in a circle. Flatten them." }
      if can(regex(local.include_line[f.tool], local.files[f.path]))
    ],
  ])
}
