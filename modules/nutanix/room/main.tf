# Reckons what a fleet lacks. It reads and makes nothing.

locals {
  taken_memory = { for vm in var.residents : vm.host => vm.memory... if !contains(var.yielding, vm.fleet) }
  free_memory  = { for node, host in var.hosts : node => max(0, host.memory - sum(lookup(local.taken_memory, host.id, [0]))) }

  # Disks are thin, so they give back no more than their container holds.
  yielded_bytes = {
    for disk in flatten([for vm in var.residents : vm.disks if contains(var.yielding, vm.fleet)]) : disk.container => disk.bytes...
  }
  regained = sum(concat([0], [for c in var.containers : min(c.used, c.copies * sum(lookup(local.yielded_bytes, c.id, [0])))]))

  # Containers draw on one pool, so what one gives back is free to all, and they must fit together too.
  free_space = { for name, c in var.containers : name => max(0, c.free + local.regained) }
  demands = concat(
    [for name, c in var.containers : { of = "the container \"${name}\"", need = c.need, free = local.free_space[name] }],
    [
      for all in [values(var.containers)] : { of = "all containers together", need = sum(all[*].need), free = max(values(local.free_space)...) }
      if length(all) > 1
    ],
  )
}
