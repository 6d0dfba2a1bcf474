# Checks what job files say against the load that runs them: their ${name}s and their fixed disk names.
# A script is left alone: it gets its values in the environment, and ${name} there is the shell's.

locals {
  comment = { fio = "/(?m)[#;].*$/", vdbench = "/(?m)^[ \\t]*[#*/].*$/", pgbench = "/(?m)^[ \\t]*--.*$/" }

  # The lines of each file that hold a ${name} or a device, without comments.
  notable_lines = {
    for key, uses in { for f in local.file_uses : "${f.tool} ${f.path}" => f... if can(local.comment[f.tool]) && can(local.files[f.path]) } : key => [
      for n, text in split("\n", replace(local.files[uses[0].path], local.comment[uses[0].tool], "")) :
      { file = "${local.folder}/${uses[0].path}", at = "line ${n + 1}", text = text }
      if strcontains(text, "$${") || strcontains(text, "/dev/sd")
    ]
  }

  includes = { for f in concat(local.included_1, local.included_2, local.included_3) : f.file => f.path... }
  file_families = {
    for path, _ in local.files : path => distinct(flatten([
      path, [
        for a in lookup(local.includes, "${local.folder}/${path}", []) : [
          a, [for b in lookup(local.includes, "${local.folder}/${a}", []) : [b, lookup(local.includes, "${local.folder}/${b}", [])]]
        ]
      ]
    ]))
  }

  # Most points of a sweep look the same from here, and are checked once.
  job_uses = [
    for text, _ in {
      for e in local.entries : jsonencode({
        phase   = local.case_steps[e.case].point.phase
        group   = e.group
        uses    = e.uses
        tool    = e.workload.tool
        sda     = can(local.plan_workloads[e.id].sda_is_data)
        volumes = local.case_volumes[e.case][e.group]
        devices = { for token, value in local.case_steps[e.case].point.tokens : token => value if strcontains(value, "/dev/sd") }
        paths = concat(
          compact([lookup(local.plan_workloads[e.id], "file", "")]),
          [for script in lookup(local.plan_workloads[e.id], "scripts", []) : split("@", script)[0]],
        )
      }) => true...
    } : jsondecode(text)
  ]
  jobs = [
    for use in local.job_uses : merge(use, {
      lines = flatten([
        for path in flatten([for top in use.paths : lookup(local.file_families, top, [])]) : try(local.notable_lines["${use.tool} ${path}"], [])
      ])
      declared = flatten([
        keys(local.params), keys(local.phase_points[use.phase][0]),
        [for role, count in use.volumes : [role, [for i in range(count) : "${role}_${i}"]] if use.tool != "pgbench"],
      ])
    })
  ]
  job_devices = [
    for job in local.jobs : flatten([
      for line in job.lines : [
        for name in regexall("/dev/sd[a-z]+", join("", [for t in regexall(local.token, line.text) : lookup(job.devices, t, t)])) :
        { file = line.file, at = line.at, name = name }
      ] if job.tool != "pgbench"
    ])
  ]

  job_errors = flatten([
    for n, job in local.jobs : [
      [
        for line in job.lines : [
          for name in flatten(regexall(local.reference, line.text)) : {
            file  = line.file
            at    = line.at
            say   = "$${${name}} is not a param, a sweep value of ${local.phases[job.phase].at} or a disk of the group ${job.group}."
            word  = name
            among = job.declared
          } if !contains(job.declared, name)
        ]
      ],
      [for line in job.lines : { file = line.file, at = line.at, say = "a $${name} lacks its closing }. Add it." } if can(regex("\\$\\{[^}]*$", line.text))],
      [
        for paths in [flatten([for top in job.paths : lookup(local.file_families, top, [])])] : {
          file = "${local.folder}/${job.paths[0]}"
          say  = "names no disk. Add `filename=$${ROLE}`, with a role of the group ${job.group}."
          } if job.tool == "fio" && length(paths) > 0 && length(local.file_errors) == 0 && !anytrue([
            for path in paths : can(regex("filename|directory|opendir|cpuio|\\[/dev/", replace(lookup(local.files, path, ""), local.comment.fio, "")))
        ])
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
          file = "${local.folder}/${job.paths[0]}"
          say  = "names ${length(names)} disks (${join(", ", names)}), and the group ${job.group} has ${sum(concat([0], values(job.volumes)))}. Give the group more disks."
        } if length(names) > sum(concat([0], values(job.volumes)))
      ],
    ]
  ])
}

# A sweep of a name that nothing uses would run one load several times under different labels.
locals {
  phase_texts = {
    for c in local.cases : c.point.phase => flatten([
      local.part_tokens[c.point.phase][c.part],
      [for entry in lookup(c.step, "run", []) : local.workload_tokens[entry.workload]],
      [for group in c.groups : try(local.layout_tokens[group], [])],
    ])... if local.steps_ok
  }
  phase_uses = {
    for phase, pieces in local.phase_texts : phase => join(" ", flatten([
      pieces, [for job in local.jobs : job.lines[*].text if job.phase == tonumber(phase)]
    ])) if !anytrue([for job in local.jobs : job.tool == "script" if job.phase == tonumber(phase)])
  }

  # In a list of points, a name may be just a label for the others.
  idle_sweep_errors = flatten([
    for phase, text in local.phase_uses : [
      for idle in [[for name in keys(local.phase_points[phase][0]) : name if !strcontains(text, "$${${name}}")]] : [
        for name in idle : {
          at  = "${local.phases[phase].at}.sweep.${name}"
          say = "nothing in this phase uses $${${name}}, so every value would run the same load. Use it in the job file, or remove it."
        }
      ] if length(local.phases[phase].listed) == 0 || length(idle) == length(local.phase_points[phase][0])
    ] if length(local.file_errors) + length(local.job_errors) == 0
  ])
}
