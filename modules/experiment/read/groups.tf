# The groups, their disk roles, and the layout of each role in each case.

locals {
  default_memory = "2GiB"

  group_errors = [
    for count in [length(local.document.groups)] :
    { at = "groups", say = "there are ${count}, and the limit is ${local.limits.groups}. Merge those that are alike." }
    if local.values_ok && count > local.limits.groups
  ]

  # With params filled in. Layouts may still hold sweep values.
  filled_groups = {
    for name, group in local.document.groups :
    name => jsondecode(join("", [for t in regexall(local.token, jsonencode(group)) : lookup(local.param_json, t, t)])) if local.sound
  }
  groups = {
    for name, group in local.filled_groups : name => {
      count         = tonumber(lookup(group, "count", null))
      per_node      = tonumber(lookup(group, "per_node", null))
      nodes         = [for node in lookup(group, "nodes", []) : tonumber(node)]
      anti_affinity = lookup(group, "anti_affinity", [])
      pinned        = lookup(group, "pinned", "true") != "false"
      cpus          = tonumber(lookup(group, "cpus", 2))
      memory        = lookup(group, "memory", local.default_memory)
      memory_bytes  = local.bytes[lookup(group, "memory", local.default_memory)]
      kernel_args   = lookup(group, "kernel_args", [])
      roles = {
        for role, spec in lookup(group, "disks", {}) : role => {
          at         = "groups.${name}.disks.${role}"
          keys       = keys(spec)
          count      = tonumber(lookup(spec, "count", 1))
          bytes      = try(local.bytes[spec.size], local.bytes[spec.total_size] / lookup(spec, "count", 1), 0)
          controller = lookup(spec, "controller", "")
          storage    = tostring(lookup(spec, "storage", null))
        }
      }
    }
  }

  requires = [
    for feature in local.document.requires :
    join("", [for t in regexall(local.token, feature) : lookup(local.param_tokens, t, t)]) if local.values_ok
  ]

  # From the document, since a sweep value takes the place of a param of the same name.
  raw_layout = { filesystem = "none", raid = "none", mount_options = "" }
  layout_tokens = {
    for name, _ in local.groups : name => regexall(local.token, jsonencode({
      for role, spec in lookup(local.document.groups[name], "disks", {}) :
      role => { for key, default in local.raw_layout : key => lookup(spec, key, default) }
    }))
  }
  case_layouts = [
    for c in local.sound_cases : {
      for group in c.groups : group => jsondecode(join("", [for t in local.layout_tokens[group] : lookup(c.point.json, t, t)]))
      if can(local.layout_tokens[group])
    }
  ]
}
