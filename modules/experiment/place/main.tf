# Decides how many VMs each group has, and on which nodes.

locals {
  group_specs = var.hardware.groups

  mib              = 1024 * 1024
  least_memory_mib = 256
  most_vms         = 5000

  # Anti-affinity holds both ways, whichever group states it.
  kept_apart = {
    for name, group in local.group_specs : name => [
      for other, spec in local.group_specs : other
      if other != name && (contains(group.anti_affinity, other) || contains(spec.anti_affinity, name))
    ]
  }
  stated_nodes = { for name, group in local.group_specs : name => group.nodes }
  allowed_nodes = {
    for name, stated in local.stated_nodes : name => concat(stated, [
      for node, _ in var.nodes : node
      if length(stated) == 0 && !contains(flatten([for other in local.kept_apart[name] : local.stated_nodes[other]]), node)
    ])
  }
  vm_counts = {
    for name, group in local.group_specs :
    name => coalesce(group.count, coalesce(group.per_node, 1) * length(local.allowed_nodes[name]))
  }
  vm_count   = sum(concat([0], values(local.vm_counts)))
  used_nodes = { for name, nodes in local.allowed_nodes : name => slice(nodes, 0, min(length(nodes), local.vm_counts[name])) }
  memory_mib = { for name, group in local.group_specs : name => ceil(group.memory_bytes / local.mib) }

  placement_errors = flatten([
    [
      for count in [local.vm_count] :
      { at = "groups", say = "they hold ${count} VMs, and the limit is ${local.most_vms}. Lower `count` or `per_node`." } if count > local.most_vms
    ],
    [
      for name, group in local.group_specs : { at = "groups.${name}", say = "has both `count` and `per_node`. Keep one." }
      if group.count != null && group.per_node != null
    ],
    [
      for name, mib in local.memory_mib :
      { at = "groups.${name}.memory", say = "${local.group_specs[name].memory} is too little to boot. Give at least ${local.least_memory_mib}MiB." }
      if mib < local.least_memory_mib
    ],
    [
      for name, mib in local.memory_mib : {
        at  = "groups.${name}.memory"
        say = "this platform gives memory in steps of ${var.platform.memory_step_mib}MiB. Write ${ceil(mib / var.platform.memory_step_mib) * var.platform.memory_step_mib}MiB."
      } if mib >= local.least_memory_mib && mib % var.platform.memory_step_mib != 0
    ],
    [
      for name, nodes in local.stated_nodes : [
        for node in nodes : {
          at  = "groups.${name}.nodes"
          say = "there is no node ${node}: the nodes input lists ${length(var.nodes)}, counted from 0. Add nodes, or use a lower index."
        } if node >= length(var.nodes)
      ]
    ],
    [
      for name, nodes in local.stated_nodes : { at = "groups.${name}.nodes", say = "lists a node twice. List each once, and use `per_node`." }
      if length(toset(nodes)) < length(nodes)
    ],
    [
      for name, group in local.group_specs : [
        for other in group.anti_affinity :
        { at = "groups.${name}.anti_affinity", say = "there is no group \"${other}\".", word = other, among = keys(local.group_specs) }
        if !contains(keys(local.group_specs), other)
      ]
    ],
    [
      for name, others in local.kept_apart : [
        for other in others : [
          [
            for _ in [1] : { at = "groups.${name}.anti_affinity", say = "neither ${name} nor ${other} has `nodes`. Give `nodes` to one; the other gets the rest." }
            if length(local.stated_nodes[name]) + length(local.stated_nodes[other]) == 0
          ],
          [
            for node in local.stated_nodes[name] :
            { at = "groups.${name}.anti_affinity", say = "${name} and ${other} both list node ${node}. Take it from the `nodes` of one." }
            if contains(local.stated_nodes[other], node)
          ],
        ] if contains(local.group_specs[name].anti_affinity, other)
      ]
    ],
    [
      for name, nodes in local.allowed_nodes :
      { at = "groups.${name}", say = "anti_affinity with ${join(", ", local.kept_apart[name])} leaves it no node. Add a node to the nodes input." }
      if length(nodes) == 0
    ],
    [
      for name, nodes in local.allowed_nodes : {
        at  = "groups.${name}.anti_affinity"
        say = "${local.vm_counts[name]} VMs cannot each have a node of their own among ${length(nodes)}. Add nodes, or use fewer VMs."
      } if contains(local.group_specs[name].anti_affinity, name) && local.vm_counts[name] > length(nodes)
    ],
  ])
  fleet_ok = length(local.placement_errors) + length(local.disk_errors) == 0

  groups = {
    for name, group in local.group_specs : name => {
      count       = local.vm_counts[name]
      nodes       = local.used_nodes[name]
      cpus        = group.cpus
      memory_mib  = local.memory_mib[name]
      kernel_args = group.kernel_args
      disks       = local.group_disks[name]
    } if local.fleet_ok
  }
}
