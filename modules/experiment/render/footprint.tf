# What the experiment will take, known at plan time.

locals {
  # A group's VMs are dealt round-robin, so its first nodes get the remainder.
  node_shares = flatten([
    for group in var.groups : [
      for position, node in group.nodes : {
        node       = var.nodes[node]
        vms        = ceil((group.count - position) / length(group.nodes))
        cpus       = group.cpus
        memory_mib = group.memory_mib
        disk_bytes = sum(concat([0], group.disks[*].size_bytes))
      }
    ]
  ])
  node_footprints = {
    for node, shares in { for share in local.node_shares : share.node => share... } : node => {
      vms        = sum(shares[*].vms)
      vcpus      = sum([for s in shares : s.vms * s.cpus])
      memory_mib = sum([for s in shares : s.vms * s.memory_mib])
      disk_bytes = sum([for s in shares : s.vms * s.disk_bytes])
    }
  }

  # A search takes at least a trial and its repeat.
  turns         = [for turn in var.schedule.order : local.cases[turn.case] if turn.trial <= 2]
  more_seconds  = sum(concat([0], [for turn in var.schedule.order : local.cases[turn.case].warmup_s + local.cases[turn.case].duration_s if turn.trial > 2]))
  least_seconds = sum(concat([0], [for c in local.turns : c.warmup_s + c.duration_s]))
  least_time = join("", [
    for part in [[floor(local.least_seconds / 3600), "h"], [floor(local.least_seconds / 60) % 60, "m"], [local.least_seconds % 60, "s"]] :
    join("", part) if part[0] > 0
  ])

  footprint = merge(
    { for key in ["vms", "vcpus", "memory_mib", "disk_bytes"] : key => sum(concat([0], [for node in local.node_footprints : node[key]])) },
    {
      nodes         = local.node_footprints
      steps         = length(var.schedule.order)
      untimed_steps = length([for c in local.turns : true if c.duration_s == 0])
      least_seconds = local.least_seconds
      least_time    = coalesce(local.least_time, "0s")
    },
  )
}

locals {
  footprint_lines = [
    for share in concat([for node, s in local.node_footprints : merge(s, { of = node })], [merge(local.footprint, { of = "in all" })]) : format(
      "%s: %d VM%s, %d vCPU%s, %.2f GiB of memory, %.2f GiB of data disks", share.of, share.vms, share.vms == 1 ? "" : "s",
      share.vcpus, share.vcpus == 1 ? "" : "s", share.memory_mib / 1024, share.disk_bytes / pow(1024, 3),
    )
  ]
  time_line = join("", [
    "time: at least ${local.footprint.least_time}, besides booting",
    local.footprint.untimed_steps > 0 ? " and ${local.footprint.untimed_steps} of ${local.footprint.steps} steps that last until their work is done" : "",
    local.more_seconds > 0 ? "; searching can take ${ceil(local.more_seconds / 60)}m more" : "",
  ])
}
