# Names each VM. This is all that grows with the fleet, so it is copied through no module.

locals {
  # range() stops at 1,024, so indexes are made a thousand at a time.
  vm_indexes = {
    for name, group in local.place.groups :
    name => flatten([for first in range(0, group.count, 1000) : range(first, min(first + 1000, group.count))])
  }
  # Not a part of each group, since that would give every standing fleet a new id.
  unpinned_groups = [for name, _ in local.place.groups : name if !local.read.hardware.groups[name].pinned]

  group_outputs = {
    for name, group in local.place.groups : name => {
      vms           = [for i in local.vm_indexes[name] : "${name}-${i}"]
      nodes         = [for node in group.nodes : var.nodes[node]]
      anti_affinity = distinct(local.read.hardware.groups[name].anti_affinity)
    }
  }
  vms = merge([
    for name, group in local.place.groups : {
      for i in local.vm_indexes[name] : "${name}-${i}" => {
        group      = name
        index      = i
        node       = var.nodes[group.nodes[i % length(group.nodes)]]
        cpus       = group.cpus
        memory_mib = group.memory_mib
        controller = local.place.controllers[name]
        disks      = group.disks
      }
    }
  ]...)
}
