# Measures how far a file's aliases expand, before anything expands them: a few lines of aliases
# within anchors can stand for billions of values.
#
# The text alone cannot tell an anchor from a word in a comment or a script. Taking such a word for
# one only raises the measure.

locals {
  anchor_name = "[0-9A-Za-z_-]+"
  alias_mark  = "\uE002"
  anchor_mark = "\uE003"

  # The names that are both set and used.
  aliased_names = {
    for id, text in local.marked_texts :
    id => sort(setintersection(flatten(regexall("&(${local.anchor_name})", text)), flatten(regexall("\\*(${local.anchor_name})", text))))
  }
  alias = { for id, names in local.aliased_names : id => "/\\*(${join("|", names)})/" }

  # Each alias becomes a word that holds its name. A name may be set twice, so each anchor gets a number.
  inert_texts = {
    for id, names in local.aliased_names :
    id => replace(local.numbered_texts[id], "/\\*(${local.anchor_name})/", "${local.alias_mark}$${1}${local.alias_mark}") if length(names) > 0
  }
  anchor_pieces = {
    for id, text in local.inert_texts :
    id => split(local.anchor_mark, replace(text, "/&(${local.anchor_name})/", "${local.anchor_mark}$${1}${local.anchor_mark}"))
  }
  anchors = {
    for id, pieces in local.anchor_pieces :
    id => { for i, name in pieces : "a${i}" => name if i % 2 == 1 && contains(local.aliased_names[id], name) }
  }

  # A list of three: a default for each anchor, the document, and then what each anchor holds.
  anchor_contents = {
    for id, pieces in local.anchor_pieces : id => try(yamldecode(join("\n", [
      "- [${join(", ", [for a in keys(local.anchors[id]) : "&${a} 0"])}]",
      "-\n  ${indent(2, replace(join("", [for i, piece in pieces : i % 2 == 1 ? "&a${i}" : piece]), "/(?m)^(---|\\.\\.\\.)(\\s|$)/", "$${2}"))}",
      "- {${join(", ", [for a in keys(local.anchors[id]) : "${a}: *${a} "])}}",
    ]))[2], null) if length(local.anchors[id]) <= local.limits.yaml_anchors
  }
}

locals {
  # Names are qualified by their file from here on. Each 100 characters count as a further value.
  alias_use = "${local.alias_mark}(${local.anchor_name})${local.alias_mark}"
  anchor_nodes = {
    for node in flatten([
      for id, contents in local.anchor_contents : [
        for a, json in { for a, content in contents : a => try(jsonencode(content), local.inert_texts[id]) } : {
          name = "${id} ${local.anchors[id][a]}"
          own  = 1 + length(replace(json, "/[^,\\[{]/", "")) + length(json) / 100
          uses = [for name in flatten(regexall(local.alias_use, json)) : "${id} ${name}" if contains(local.aliased_names[id], name)]
        }
      ] if contents != null
    ]) : node.name => node...
  }
  anchor_own  = { for name, nodes in local.anchor_nodes : name => sum(nodes[*].own) }
  anchor_uses = { for name, nodes in local.anchor_nodes : name => flatten(nodes[*].uses) }

  # HCL has no recursion. These give exact sizes, up to four levels of aliases within anchors.
  anchor_size_1 = { for name, uses in local.anchor_uses : name => sum(concat([local.anchor_own[name]], [for used in uses : local.anchor_own[used]])) }
  anchor_size_2 = { for name, uses in local.anchor_uses : name => sum(concat([local.anchor_own[name]], [for used in uses : local.anchor_size_1[used]])) }
  anchor_size_3 = { for name, uses in local.anchor_uses : name => sum(concat([local.anchor_own[name]], [for used in uses : local.anchor_size_2[used]])) }
  anchor_size_4 = { for name, uses in local.anchor_uses : name => sum(concat([local.anchor_own[name]], [for used in uses : local.anchor_size_3[used]])) }
  anchor_deep   = { for name, size in local.anchor_size_4 : name => size > local.anchor_size_3[name] }

  # A deeper one holds at most all the deep ones, once for each way through them.
  deep_nodes = flatten([for name, nodes in local.anchor_nodes : nodes if local.anchor_deep[name]])
  deep_ways  = sum(concat([0], [for node in local.deep_nodes : log(max(length([for used in node.uses : used if local.anchor_deep[used]]), 1), 2)]))
  deep_size = pow(2, min(local.deep_ways, 64)) * sum(concat([0], flatten([
    for node in local.deep_nodes : [node.own, [for used in node.uses : local.anchor_size_4[used] if !local.anchor_deep[used]]]
  ])))

  alias_names = {
    for id, text in local.inert_texts : id => [for name in flatten(regexall(local.alias_use, text)) : "${id} ${name}" if contains(local.aliased_names[id], name)]
  }
  # Where the anchors could not be told apart, each alias may have doubled the file.
  alias_values = {
    for id, names in local.alias_names : id => (
      try(local.anchor_contents[id], null) == null ? pow(2, min(length(names), 64)) * length(local.yaml_texts[id]) / 10 :
      sum(concat([0], [for name in names : lookup(local.anchor_deep, name, true) ? local.deep_size : lookup(local.anchor_size_4, name, 0)]))
    )
  }
  aliases_fit = { for id, _ in local.marked_texts : id => lookup(local.alias_values, id, 0) <= local.limits.yaml_values }
}
