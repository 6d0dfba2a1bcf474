# Gives each phase and case every key, with its default and its type. Sizes are in bytes and
# durations in seconds. `at` is a path for messages, and `keys` are the keys that were written.

locals {
  # Nothing is handed on from a blueprint that is not sound.
  sound       = local.values_ok && length(local.group_errors) == 0
  sound_cases = [for c in local.filled_cases : c if local.sound]

  cases = [
    for n, c in local.sound_cases : {
      at       = c.at
      keys     = keys(c.step)
      phase    = c.point.phase
      part     = local.phases[c.point.phase].nested ? c.step.name : ""
      values   = c.point.values
      duration = local.seconds[lookup(c.step, "duration", "0s")]
      warmup   = local.seconds[lookup(c.step, "warmup", "0s")]
      groups   = c.groups
      layouts  = local.case_layouts[n]
      loads    = local.case_loads[n]
      chains   = local.case_chains[n]
      search = {
        trials = can(c.step.search) ? local.limits.trials : 0
        rates  = [for rate in try(c.step.search.rate, []) : tonumber(rate)]
        load   = try(c.step.search.load, "")
        hold   = local.case_expects[n].hold
      }
      fill = {
        data             = lookup(c.step, "data", can(c.step.pattern) ? "pattern" : "random")
        pattern          = lookup(c.step, "pattern", "")
        compress_percent = tonumber(lookup(c.step, "compress_percent", 0))
        dedupe_percent   = tonumber(lookup(c.step, "dedupe_percent", 0))
      }
    }
  ]

  # Terraform takes the square of a list's length to give it a type, so cases travel in short lists.
  batches = values({ for n, c in local.cases : format("%02d", floor(n / 32)) => c... })

  # All that each phase takes from the blueprint, before anything is filled in.
  phase_tokens = {
    for c in local.sound_cases : c.point.phase => [
      local.part_tokens[c.point.phase][c.part],
      [for entry in lookup(c.step, "run", []) : try(local.workload_tokens[entry.workload], [])],
      [for group in c.groups : try(local.layout_tokens[group], [])],
    ]...
  }
  swept_names = [for points in local.phase_points : keys(points[0])]

  sound_phases = [
    for i, phase in local.phases : {
      name        = phase.name
      at          = phase.at
      baseline    = phase.baseline
      repeat      = phase.repeat
      listed      = length(phase.listed) > 0
      swept       = local.swept_names[i]
      unmentioned = [for name in local.swept_names[i] : name if !contains(flatten(local.phase_tokens[i]), "$${${name}}")]
    } if local.sound
  ]
}
