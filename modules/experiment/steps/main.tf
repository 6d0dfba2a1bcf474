# Checks each case as a whole, and puts the repeats in order.

locals {
  phases      = var.work.phases
  group_names = keys(var.groups)
  role_names  = { for group, roles in var.roles : group => keys(roles) }
  diskless    = [for group, names in local.role_names : group if length(names) == 0]

  placed_cases  = [for c in flatten(var.work.batches) : c if length(local.group_names) > 0]
  prefill_steps = [for s in local.placed_cases : s if contains(s.keys, "prefill")]
  run_steps     = [for s in local.placed_cases : s if !contains(s.keys, "prefill") && length(s.loads) + length(s.chains) > 0]

  step_errors = flatten([
    [
      for s in local.placed_cases : { at = s.at, say = "needs either `prefill`, or `run` or `actions`. To do both, use two phases or `steps`." }
      if contains(s.keys, "prefill") == (length(s.loads) + length(s.chains) > 0)
    ],
    [
      for s in local.prefill_steps : [
        [
          for key in s.keys : { at = "${s.at}.${key}", say = "a prefill lasts until every block is written. Remove this key." }
          if contains(["duration", "warmup"], key) && length(s.loads) == 0
        ],
        [
          for group in s.groups : { at = "${s.at}.prefill", say = "there is no group \"${group}\".", word = group, among = local.group_names }
          if !contains(local.group_names, group)
        ],
        [
          for group in s.groups : { at = "${s.at}.prefill", say = "the group ${group} has no disks. Give it `disks`, or take it out of this list." }
          if contains(local.diskless, group)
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
        for key in setintersection(s.keys, keys(s.fill)) :
        { at = "${s.at}.${key}", say = "describes a prefill, and this step is not one. Remove it, or set it in the job file." }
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
        for load in s.loads : [
          [
            for name in [load.group] : { at = "${load.at}.group", say = "there is no group \"${name}\".", word = name, among = local.group_names }
            if !contains(local.group_names, name)
          ],
          [
            for name in [load.uses] : { at = "${load.at}.workload", say = "`workloads` has no \"${name}\".", word = name, among = var.work.workloads }
            if !contains(var.work.workloads, name)
          ],
        ]
      ]
    ],
  ])
  steps_ok = length(local.group_names) > 0 && length(local.step_errors) == 0

  # From here on every load's group and workload exist.
  cases = [for c in local.placed_cases : c if local.steps_ok]

  plan_cases = [
    for n, c in local.cases : {
      phase      = local.phases[c.phase].name
      part       = c.part
      values     = c.values
      baseline   = local.phases[c.phase].baseline
      duration_s = c.duration
      warmup_s   = c.warmup
      layouts    = c.layouts
      prefill    = merge(c.fill, { groups = [for group in c.groups : group if contains(c.keys, "prefill")] })
      actions    = local.plan_actions[n]
      run        = local.plan_entries[n]
      search     = local.plan_searches[n]
    }
  ]

  # Terraform takes the square of a list's length to give it a type, so cases travel in short lists.
  batches = values({ for n, c in local.plan_cases : format("%02d", floor(n / 32)) => c... })

  # The whole sweep runs before it repeats, so that drift over time falls on every value alike.
  cases_by_phase = { for n, c in local.cases : c.phase => n... }
  order = flatten([
    for i, phase in local.phases : [
      for repeat in range(1, phase.repeat + 1) : [
        for n in local.cases_by_phase[i] : [
          for trial in range(min(local.cases[n].search.trials, 1), local.cases[n].search.trials + 1) : { case = n, repeat = phase.repeat > 1 ? repeat : 0, trial = trial }
        ]
      ]
    ] if local.steps_ok
  ])
}
