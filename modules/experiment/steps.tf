# Turns each case into a step of the plan, and puts the repeats in order.

locals {
  case_steps = [
    for c in local.cases : {
      at       = c.at
      point    = c.point
      part     = local.phases[c.point.phase].nested ? c.step.name : null
      keys     = keys(c.step)
      duration = local.seconds[lookup(c.step, "duration", "0s")]
      warmup   = local.seconds[lookup(c.step, "warmup", "0s")]
      run      = lookup(c.step, "run", [])
      actions  = lookup(c.step, "actions", [])
      written  = lookup(c.written, "run", [])
      groups   = c.groups
      prefills = can(c.step.prefill)
      fill = {
        data             = lookup(c.step, "data", can(c.step.pattern) ? "pattern" : "random")
        pattern          = lookup(c.step, "pattern", "")
        compress_percent = tonumber(lookup(c.step, "compress_percent", 0))
        dedupe_percent   = tonumber(lookup(c.step, "dedupe_percent", 0))
      }
    } if local.fleet_ok
  ]
  prefill_steps = [for s in local.case_steps : s if s.prefills]
  run_steps     = [for s in local.case_steps : s if !s.prefills && length(s.run) + length(s.actions) > 0]

  step_errors = flatten([
    [
      for s in local.case_steps : { at = s.at, say = "needs either `prefill`, or `run` or `actions`. To do both, use two phases or `steps`." }
      if s.prefills == (length(s.run) + length(s.actions) > 0)
    ],
    [
      for s in local.prefill_steps : [
        [
          for key in s.keys : { at = "${s.at}.${key}", say = "a prefill lasts until every block is written. Remove this key." }
          if contains(["duration", "warmup"], key) && length(s.run) == 0
        ],
        [
          for group in s.groups : { at = "${s.at}.prefill", say = "there is no group \"${group}\".", word = group, among = keys(local.groups) }
          if !can(local.groups[group])
        ],
        [
          for group in s.groups : { at = "${s.at}.prefill", say = "the group ${group} has no disks. Give it `disks`, or take it out of this list." }
          if lookup(local.disk_counts, group, 1) == 0
        ],
      ]
    ],
    [
      for s in local.prefill_steps : { at = "${s.at}.pattern", say = "goes with `data: pattern`, and only with that. Give both, or neither." }
      if(s.fill.data == "pattern") != (s.fill.pattern != "")
    ],
    [
      for s in local.prefill_steps : { at = "${s.at}.data", say = "compress_percent and dedupe_percent describe random data. Remove them, or use `data: random`." }
      if s.fill.data != "random" && s.fill.compress_percent + s.fill.dedupe_percent > 0
    ],
    [
      for s in local.run_steps : [
        for key in s.keys : { at = "${s.at}.${key}", say = "describes a prefill, and this step is not one. Remove it, or set it in the job file." }
        if can(s.fill[key])
      ]
    ],
    [
      for s in local.run_steps : { at = "${s.at}.duration", say = "must be 1s or more. Leave it out to run until the work is done." }
      if contains(s.keys, "duration") && s.duration < 1
    ],
    [
      for s in local.run_steps : [
        for key in ["duration", "warmup"] : { at = "${s.at}.${key}", say = "results are kept by the second. Give a whole number of seconds." }
        if s[key] != floor(s[key])
      ]
    ],
    [
      for s in local.run_steps : { at = "${s.at}.warmup", say = "needs a `duration` to follow it. Add one, or remove the warm-up." }
      if s.warmup > 0 && !contains(s.keys, "duration")
    ],
    [
      for s in local.run_steps : [
        for i, entry in s.run : [
          [
            for name in [entry.group] : { at = "${s.at}.run[${i}].group", say = "there is no group \"${name}\".", word = name, among = keys(local.groups) }
            if !can(local.roles[name])
          ],
          [
            for name in [entry.workload] :
            { at = "${s.at}.run[${i}].workload", say = "`workloads` has no \"${name}\".", word = name, among = keys(local.document.workloads) }
            if !can(local.document.workloads[name])
          ],
        ]
      ]
    ],
  ])
  steps_ok = local.fleet_ok && length(local.step_errors) == 0

  # The plan leaves out a key whose value is one of these.
  nothing = [null, 0, "", false, [], {}]

  steps_by_phase = {
    for n, s in local.case_steps : s.point.phase => {
      for key, value in {
        phase      = local.phases[s.point.phase].name
        part       = s.part == null ? "" : s.part
        values     = s.point.values
        baseline   = local.phases[s.point.phase].baseline
        duration_s = s.duration
        warmup_s   = s.warmup
        layouts    = local.case_layouts[n]
        prefill    = { for key, value in merge(s.fill, { groups = s.groups }) : key => value if s.prefills && !contains(local.nothing, value) }
        actions    = lookup(local.plan_actions, n, [])
        run        = [for e in local.case_entries[n] : local.plan_entries[e.id]]
      } : key => value if !contains(local.nothing, value)
    }... if local.steps_ok
  }

  # The whole sweep runs before it repeats, so that drift over time falls on every value alike.
  steps = flatten([
    for i, phase in local.phases : [
      for repeat in range(1, phase.repeat + 1) : [
        for step in local.steps_by_phase[i] : merge(step, { for r in [repeat] : "repeat" => r if phase.repeat > 1 })
      ]
    ] if local.steps_ok
  ])
}
