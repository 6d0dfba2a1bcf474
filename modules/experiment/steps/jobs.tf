# Checks what job files say against the load that runs them: their ${name}s and their fixed disk names.

locals {
  file_errors = [for e in var.files.errors : e if local.steps_ok]

  case_devices = [
    for c in local.cases : { for name, value in merge(var.params, c.values) : "$${${name}}" => value if strcontains(value, "/dev/sd") }
  ]

  # Most points of a sweep look the same from here, and are checked once.
  job_uses = [
    for text, _ in {
      for e in local.entries : jsonencode({
        phase   = e.phase
        group   = e.group
        uses    = e.uses
        tool    = e.tool
        sda     = contains(e.workload.flags, "sda_is_data")
        volumes = local.case_volumes[e.case][e.group]
        devices = local.case_devices[e.case]
        paths   = concat(compact([e.workload.file]), [for script in e.workload.scripts : split("@", script)[0]])
      }) => true...
    } : jsondecode(text)
  ]
  jobs = [
    for use in local.job_uses : merge(use, {
      files = [for path in use.paths : var.files.jobs["${use.tool} ${path}"]]
      lines = flatten([for path in use.paths : var.files.jobs["${use.tool} ${path}"].lines])
      disks = sum(concat([0], values(use.volumes)))
      declared = flatten([
        keys(var.params), local.phases[use.phase].swept,
        [for role, count in use.volumes : [role, [for i in range(count) : "${role}_${i}"]] if use.tool != "pgbench"],
      ])
    })
  ]
  job_devices = [
    for job in local.jobs : flatten([
      for line in job.lines : [
        for name in regexall("/dev/sd[a-z]+", join("", [for t in line.pieces : lookup(job.devices, t, t)])) :
        { file = line.file, at = line.at, name = name }
      ] if job.tool != "pgbench"
    ])
  ]

  job_errors = flatten([
    for n, job in local.jobs : [
      [
        for line in job.lines : [
          for name in line.names : {
            file  = line.file
            at    = line.at
            say   = "$${${name}} is not a param, a sweep value of ${local.phases[job.phase].at} or a disk of the group ${job.group}."
            word  = name
            among = job.declared
          } if !contains(job.declared, name)
        ]
      ],
      [for line in job.lines : { file = line.file, at = line.at, say = "a $${name} lacks its closing }. Add it." } if line.unclosed],
      [
        for f in job.files : { file = f.file, say = "names no disk. Add `filename=$${ROLE}`, with a role of the group ${job.group}." }
        if f.diskless && length(local.file_errors) == 0
      ],
      [
        for device in local.job_devices[n] : {
          file = device.file
          at   = device.at
          say  = "/dev/sda is the boot disk. Start at /dev/sdb or, for a file from HCIBench, set `sda_is_data: true` in workloads.${job.uses}."
        } if device.name == "/dev/sda" && !job.sda
      ],
      [
        for names in [toset(local.job_devices[n][*].name)] : {
          file = job.files[0].file
          say  = "names ${length(names)} disks (${join(", ", names)}), and the group ${job.group} has ${job.disks}. Give the group more disks."
        } if length(names) > job.disks
      ],
    ]
  ])
}

# A sweep of a name that nothing uses would run one load several times under different labels.
locals {
  phase_jobs = { for i, _ in local.phases : i => [for job in local.jobs : job if job.phase == i] if local.steps_ok }

  # A script may use any name.
  idle_names = {
    for i, jobs in local.phase_jobs : i => [
      for name in local.phases[i].unmentioned : name if !contains(flatten(jobs[*].lines[*].pieces), "$${${name}}")
    ] if !contains(jobs[*].tool, "script") && length(local.file_errors) + length(local.job_errors) == 0
  }

  # In a list of points, a name may be just a label for the others.
  idle_sweep_errors = flatten([
    for i, idle in local.idle_names : [
      for name in idle : {
        at  = "${local.phases[i].at}.sweep.${name}"
        say = "nothing in this phase uses $${${name}}, so every value would run the same load. Use it in the job file, or remove it."
      }
    ] if !local.phases[i].listed || length(idle) == length(local.phases[i].swept)
  ])
}
