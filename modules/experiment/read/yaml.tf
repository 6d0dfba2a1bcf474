# Reads the blueprint and the params file, so that every scalar is the text that was written.
#
# yamldecode alone turns `off` into false and 010 into 8, keeps the last of two equal keys, and
# reports a syntax error as a fault of this module. Private-use characters prevent all three.

locals {
  folder = trimsuffix(var.blueprint, "/")
  yaml_paths = merge(
    { blueprint = "${local.folder}/blueprint.yaml" },
    { for path in compact([var.params_file]) : "params" => path },
  )

  byte_order_mark = "\uFEFF"
  line_end        = "/\\r\\n?/"
  yaml_files = {
    for id, path in local.yaml_paths :
    id => try(replace(trimprefix(file(path), local.byte_order_mark), local.line_end, "\n"), null)
  }
  yaml_texts = {
    for id, text in local.yaml_files : id => text
    if try(length(base64encode(text)) * 3 / 4 <= local.limits.yaml_kib * 1024, false)
  }

  # A scalar that starts with text_mark is neither a number, a date nor a boolean.
  text_mark    = "\uE000"
  typed_scalar = "/(?m)(^|[\\s\\[{,]|[\"']:)([-+]?[._]*[0-9]|(?i:y|n|yes|no|on|off|true|false|[-+]?\\.inf|\\.nan)\\b)/"
  marked_texts = {
    for id, text in local.yaml_texts :
    id => replace(replace(text, "/(?m)^%YAML .*$/", ""), local.typed_scalar, "$${1}${local.text_mark}$${2}")
  }

  # A file whose aliases go too far is decoded without them, which still finds a syntax error.
  yaml_lines = {
    for id, text in local.marked_texts :
    id => split("\n", local.aliases_fit[id] ? text : replace(replace(text, local.alias[id], "$${1}"), "<<", "merge"))
  }

  # To yamldecode, a file of comments alone is a syntax error.
  yaml_blank = { for id, text in local.yaml_texts : id => trimspace(replace(text, "/(?m)^\\s*(#.*|---\\s*)$/", "")) == "" }
  yaml_json = {
    for id, lines in local.yaml_lines : id => try(jsonencode(yamldecode(local.yaml_blank[id] ? "{}" : join("\n", lines))), null)
  }
  yaml_documents = { for id, json in local.yaml_json : id => jsondecode(replace(json, local.text_mark, "")) if json != null }
}

# A syntax error lies just after the longest run of whole lines that decodes to a map. Strides keep the search short.
locals {
  yaml_broken = { for id, lines in local.yaml_lines : id => lines if local.yaml_json[id] == null }
  good_stride = {
    for id, lines in local.yaml_broken :
    id => max(0, [for n, _ in lines : n if(n % 64 == 0 ? can(keys(yamldecode(join("\n", slice(lines, 0, n))))) : false)]...)
  }
  bad_line = {
    for id, lines in local.yaml_broken : id => max(
      [for n, line in lines : n if !can(regex("^\\s*(#|$)", line))][0],
      [for n in range(local.good_stride[id], min(local.good_stride[id] + 64, length(lines))) : n if can(keys(yamldecode(join("\n", slice(lines, 0, n)))))]...
    )
  }
  syntax_hints = [
    { sign = "^ *\\t", fix = "Indent with spaces, not tabs." },
    { sign = "^\\s*[^\\s#]*\u00A0", fix = "Replace its no-break spaces with plain spaces." },
    { sign = "[\\[{].*[\\s\\[,]\\$\\{|\\[\\$\\{", fix = "Inside { } or [ ], put a value that uses $${name} in double quotes." },
    { sign = "^---", fix = "Keep to one document in the file." },
    { sign = "^[^\\[{\"']*: [^\\[{\"']*: ", fix = "Put a value that holds \": \" in double quotes, and check the indentation." },
    { sign = "", fix = "Check its indentation, quotes and brackets, and that a plain space follows each colon on it and on the line before." },
  ]
}

# A second decoding, with each key followed by its line and its place in that line, shows
# repeated keys and the order in which keys were written.
locals {
  key_mark = "\uE001"
  key_end  = "/([\\w.<-])([\"']?[ \\t]*:(?:\\s|$)|[\"']:)/"
  numbered_texts = {
    for id, text in local.marked_texts : id => join("\n", [
      for n, line in split("\n", text) : join("", [
        for i, piece in split(local.key_mark, replace(line, local.key_end, "$${1}${local.key_mark}$${2}")) :
        i == 0 ? piece : format("%s%06d%04d%s", local.key_mark, n + 1, i, piece)
      ])
    ])
  }
  numbered_documents = { for id, text in local.numbered_texts : id => try(yamldecode(text), {}) if local.aliases_fit[id] }

  # yamlencode writes one key a line and sorts each map, so equal keys are neighbours at their depth.
  key_rows = {
    for id, document in local.numbered_documents : id => regexall(
      "(?m)^(?P<indent>[ -]*)\"(?P<key>[^\"\\n]*)${local.key_mark}(?P<line>[0-9]{6})[0-9]{4}\":",
      replace(yamlencode(document), local.text_mark, "")
    )
  }
  keys_by_depth = {
    for id, rows in local.key_rows : id => {
      for i, row in rows : length(row.indent) => {
        key       = row.key
        line      = tonumber(row.line)
        opens_map = i == 0 ? true : strcontains(row.indent, "-") || length(rows[i - 1].indent) < length(row.indent)
      }...
    }
  }
  repeated_keys = flatten([
    for id, depths in local.keys_by_depth : [
      for rows in depths : [
        for i, row in rows : { id = id, key = row.key, line = row.line, first = rows[i - 1].line }
        if(row.opens_map ? false : try(rows[i - 1].key == row.key, false))
      ]
    ]
  ])

  # yamldecode lets a merge (<<) overwrite the keys before it, which YAML does not.
  late_merges = [
    for id, text in local.yaml_texts : id
    if can(regex("(?m)(^|,) *<< *:", replace(replace(text, "/(?m)(^|\\s)#.*$/", ""), "/(\\{|(:|\\s-)( +&\\S+)?)\\s*<< *:/", "")))
  ]
}

locals {
  yaml_errors = concat(
    [
      for id, text in local.yaml_files : {
        file = local.yaml_paths[id]
        say = (
          try(fileexists(local.yaml_paths[id]), false) ? "is not UTF-8 text. Save it as UTF-8." :
          id == "blueprint" ? "does not exist. Set `blueprint` to the folder that holds blueprint.yaml." :
          "does not exist. Set `params_file` to a YAML file, or leave it out."
        )
      } if text == null
    ],
    [
      for id, text in local.yaml_files :
      { file = local.yaml_paths[id], say = "is larger than the limit of ${local.limits.yaml_kib} KiB. Use `sweep` and `repeat` for steps that are alike." }
      if text != null && !can(local.yaml_texts[id])
    ],
    [
      for id, fit in local.aliases_fit :
      { file = local.yaml_paths[id], say = "its aliases (*name) expand past the limit of ${local.limits.yaml_values} values. Use fewer aliases within anchors." }
      if !fit && local.yaml_json[id] != null
    ],
    [
      for id, n in local.bad_line : {
        file = local.yaml_paths[id]
        at   = "line ${n + 1}"
        say = format(
          "`%s` is not valid YAML. %s",
          substr(trimspace(replace(local.yaml_lines[id][n], local.text_mark, "")), 0, 100),
          [for hint in local.syntax_hints : hint.fix if can(regex(hint.sign, local.yaml_lines[id][n]))][0],
        )
      }
    ],
    [
      for id, document in local.yaml_documents :
      { file = local.yaml_paths[id], say = "must be a map, with a `key: value` on each line." }
      if !can(keys(document))
    ],
    [
      for r in local.repeated_keys :
      { file = local.yaml_paths[r.id], at = "line ${r.line}", say = "the key \"${r.key}\" repeats the one on line ${r.first}. Remove or rename one." }
    ],
    [for id in local.late_merges : { file = local.yaml_paths[id], at = "<<", say = "a merge must be the first key of its map. Move it up." }],
  )
  yaml_ok = length(local.yaml_errors) == 0
}
