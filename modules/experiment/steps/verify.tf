# The verify tool owns a raw role. Anything else that wrote there would read as corruption.

locals {
  verifiers = [for e in local.entries : merge(e, { mode = e.workload.texts.mode, disks = e.roles.disks }) if e.tool == "verify"]
  verifies  = length(local.verifiers) > 0

  # The roles that each job file names. Fixed /dev/sdX names take the group's volumes in order.
  job_roles = {
    for n, job in local.jobs : "${job.phase} ${job.group} ${job.uses}" => concat(
      [for role, _ in job.volumes : role if length(regexall("\\$\\{${role}(_[0-9]+)?\\}", join(" ", flatten(job.lines[*].pieces)))) > 0],
      [
        for i, role in flatten([for role, count in job.volumes : [for _ in range(count) : role]]) : role
        if i < length(toset(local.job_devices[n][*].name))
      ],
    )... if local.verifies
  }
  entry_roles = {
    for e in local.entries : e.id => flatten([values(e.roles), local.job_roles["${e.phase} ${e.group} ${e.uses}"]]) if local.verifies
  }

  # In the order of the run, all that decides whether a role holds the pattern.
  case_events = [
    for c in local.plan_cases : [
      [for group in c.prefill.groups : { phase = c.phase, group = group, disks = "", mode = "prefill", active = 0 }],
      [
        for e in c.run : { phase = c.phase, group = e.group, disks = e.workload.texts.disks, mode = e.workload.texts.mode, active = e.active }
        if e.workload.tool == "verify"
      ],
    ] if local.verifies
  ]
  pattern_events = flatten([for turn in local.order : local.case_events[turn.case] if local.verifies])

  # Each read, with the last event before it that wrote to its role.
  no_writer = { phase = "", mode = "none", active = 0 }
  pattern_reads = [
    for i, read in local.pattern_events : merge(read, {
      writer = reverse(concat([local.no_writer], [
        for before in slice(local.pattern_events, 0, i) : before
        if before.group == read.group && contains(["", read.disks], before.disks) && before.mode != "read_pattern"
      ]))[0]
    }) if read.mode == "read_pattern"
  ]

  verify_errors = flatten([
    [
      for v in local.verifiers :
      { at = "workloads.${v.uses}.disks", say = "the group ${v.group} has no disk role \"${v.disks}\".", word = v.disks, among = local.role_names[v.group] }
      if !contains(local.role_names[v.group], v.disks)
    ],
    [
      for v in local.verifiers : { at = v.at, say = "verify needs raw disks, and the role ${v.disks} has a layout. Give it a role of its own." }
      if anytrue([for role, l in local.cases[v.case].layouts[v.group] : l.filesystem != "none" || l.raid != "none" if role == v.disks])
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
        say = (
          read.writer.mode == "none" ? "read_pattern has nothing to read on ${read.group}. Run a write_pattern on the role ${read.disks} before it." :
          "read_pattern would not find the pattern on ${read.group}: ${read.writer.mode == "write_pattern" ? "fewer VMs write it" : "it is overwritten"} in phases[${read.writer.phase}]. Write it on the same VMs, after any other writing."
        )
      } if read.writer.mode != "write_pattern" || read.writer.active < read.active
    ],
  ])
}
