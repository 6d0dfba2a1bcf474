# The verify tool owns a raw role. Anything else that wrote there would read as corruption.

locals {
  verify_settings = {
    for e in local.entries : e.id => {
      mode  = lookup(e.workload, "mode", "writes")
      disks = lookup(e.workload, "disks", local.default_roles[e.group])
    } if e.workload.tool == "verify"
  }
  verifiers = [for e in local.entries : merge(e, local.verify_settings[e.id]) if e.workload.tool == "verify"]

  # The roles that each job file names. Fixed /dev/sdX names take the group's volumes in order.
  job_roles = {
    for n, job in local.jobs : "${job.phase} ${job.group} ${job.uses}" => concat(
      [for role, _ in job.volumes : role if can(regex("\\$\\{${role}(_[0-9]+)?\\}", join(" ", job.lines[*].text)))],
      [
        for i, role in flatten([for role, count in job.volumes : [for _ in range(count) : role]]) : role
        if i < length(toset(local.job_devices[n][*].name))
      ],
    )... if length(local.verifiers) > 0
  }
  entry_roles = {
    for e in local.entries : e.id => flatten([
      try(local.verify_settings[e.id].disks, []),
      try(values(local.database_roles[e.id]), []),
      try(local.job_roles["${local.case_steps[e.case].point.phase} ${e.group} ${e.uses}"], []),
    ]) if length(local.verifiers) > 0
  }

  # In the order of the run, all that decides whether a role holds the pattern.
  pattern_events = flatten([
    for step in local.steps : [
      [for group in try(step.prefill.groups, []) : { phase = step.phase, group = group, disks = "", mode = "prefill", active = 0 }],
      [
        for e in lookup(step, "run", []) : { phase = step.phase, group = e.group, disks = lookup(e.workload, "disks", ""), mode = e.workload.mode, active = e.active }
        if e.workload.tool == "verify"
      ],
    ] if length(local.verifiers) > 0
  ])
  pattern_reads = [
    for i, read in local.pattern_events : merge(read, {
      writer = try(reverse([
        for before in slice(local.pattern_events, 0, i) : before
        if before.group == read.group && contains(["", read.disks], before.disks) && before.mode != "read_pattern"
      ])[0], null)
    }) if read.mode == "read_pattern"
  ]

  verify_errors = flatten([
    [
      for v in local.verifiers :
      { at = "workloads.${v.uses}.disks", say = "the group ${v.group} has no disk role \"${v.disks}\".", word = v.disks, among = keys(local.roles[v.group]) }
      if !can(local.roles[v.group][v.disks])
    ],
    [
      for v in local.verifiers : { at = v.at, say = "verify needs raw disks, and the role ${v.disks} has a layout. Give it a role of its own." }
      if can(local.case_layouts[v.case][v.group][v.disks])
    ],
    [for v in local.verifiers : { at = v.at, say = "verify keeps writing until the step ends. Give the step a `duration`." } if v.mode == "writes" && v.end == 0],
    [
      for v in local.verifiers : { at = v.at, say = "${v.mode} must cover every block, and a `duration` could cut it short. Remove the duration." }
      if v.mode != "writes" && v.end > 0
    ],
    [
      for v in local.verifiers : [
        for other in local.case_entries[v.case] :
        { at = v.at, say = "the load ${other.name} also uses the role ${v.disks}, and its writes would read as corruption. Give verify a role of its own." }
        if other.id != v.id && other.group == v.group && contains(local.entry_roles[other.id], v.disks)
      ]
    ],
    [
      for read in local.pattern_reads : {
        at = "phases[${read.phase}]"
        say = try(
          "read_pattern would not find the pattern on ${read.group}: ${read.writer.mode == "write_pattern" ? "fewer VMs write it" : "it is overwritten"} in phases[${read.writer.phase}]. Write it on the same VMs, after any other writing.",
          "read_pattern has nothing to read on ${read.group}. Run a write_pattern on the role ${read.disks} before it.",
        )
      } if !try(read.writer.mode == "write_pattern" && read.writer.active >= read.active, false)
    ],
  ])
}
