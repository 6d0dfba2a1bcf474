# Expands each phase into points (one for each combination of sweep values), and each point into
# cases (one for each of the phase's parts). A step is one repeat of a case.

locals {
  # Each phase's sweep, baseline and repeat, with params filled in.
  phase_settings = [
    for phase in local.document.phases : jsondecode(join("", [
      for t in regexall(local.token, jsonencode({
        sweep    = lookup(phase, "sweep", {})
        baseline = lookup(phase, "baseline", {})
        repeat   = lookup(phase, "repeat", "1")
      })) : lookup(local.param_json, t, t)
    ])) if local.params_ok
  ]

  # Maps forget the order of their keys, so it comes from the numbered document.
  numbered_phases = try([for key, value in local.numbered_documents.blueprint : value if startswith(key, "phases${local.key_mark}")][0], [])
  written_axis_order = [
    for i, _ in local.phase_settings : try(values(merge([
      for key, sweep in local.numbered_phases[i] : {
        for name in keys(sweep) : split(local.key_mark, name)[1] => trimprefix(split(local.key_mark, name)[0], local.text_mark)
      } if startswith(key, "sweep${local.key_mark}")
    ]...)), [])
  ]

  phases = [
    for i, settings in local.phase_settings : {
      name     = local.document.phases[i].name
      at       = local.phase_maps[i].at
      baseline = settings.baseline
      # A repeat that is not a count is reported with the other values.
      repeat = can(regex(local.scalar_types.count.pattern, settings.repeat)) ? tonumber(settings.repeat) : 1
      listed = try(concat(settings.sweep, []), [])
      axes = [
        for name in distinct(concat(local.written_axis_order[i], try(keys(settings.sweep), []))) : {
          name   = name
          values = try([for value in split(",", settings.sweep[name]) : trimspace(value)], settings.sweep[name])
        } if can(keys(settings.sweep)) && can(settings.sweep[name])
      ]
      nested = can(local.document.phases[i].steps)
      parts  = try(local.document.phases[i].steps, [local.document.phases[i]])
    }
  ]

  # Counted before anything is expanded. HCL has no product, so logarithms stand in.
  point_counts = [
    for phase in local.phases :
    max(length(phase.listed), floor(0.5 + pow(2, min(40, sum(concat([0], [for axis in phase.axes : log(length(axis.values), 2)]))))))
  ]
  step_count = sum(concat([0], [
    for i, phase in local.phases : local.point_counts[i] * phase.repeat * sum([for part in phase.parts : can(part.search) ? local.limits.trials : 1])
  ]))

  # The first name written changes slowest. setproduct needs two lists, and keeps their order.
  phase_points = [
    for phase in local.phases : concat(phase.listed, [
      for combination in setproduct([""], [""], [for axis in phase.axes : axis.values]...) :
      { for i, axis in phase.axes : axis.name => combination[i + 2] } if length(phase.listed) == 0
    ]) if local.step_count <= local.limits.steps
  ]
  points = flatten([
    for i, points in local.phase_points : [
      for values in points : {
        phase  = i
        values = values
        tokens = merge(local.param_tokens, { for name, value in values : "$${${name}}" => value })
        json   = merge(local.param_json, { for name, value in values : "$${${name}}" => regex("^\"(.*)\"$", jsonencode(value))[0] })
      }
    ]
  ])

  part_tokens = [
    for phase in local.phases : [
      for part in phase.parts : regexall(local.token, jsonencode({ for key, value in part : key => value if key != "sweep" }))
    ]
  ]
  filled_parts = flatten([
    for point in local.points : [
      for i, part in local.phases[point.phase].parts : {
        point   = point
        part    = i
        at      = "${local.phases[point.phase].at}${local.phases[point.phase].nested ? ".steps[${part.name}]" : ""}"
        written = lookup(part, "run", [])
        step    = jsondecode(join("", [for t in local.part_tokens[point.phase][i] : lookup(point.json, t, t)]))
      }
    ]
  ])
  filled_cases = [
    for c in local.filled_parts : merge(c, {
      groups = distinct(flatten([
        lookup(c.step, "prefill", []),
        lookup(c.step, "run", [])[*].group,
        [for action in lookup(c.step, "actions", []) : [for link in lookup(action, "chain", [action]) : link.group if can(link.group)]],
      ]))
    })
  ]
}

locals {
  phase_names = { for phase in local.phases : phase.name => phase.at... }

  sweep_errors = flatten([
    [
      for count in [local.step_count] :
      { at = "phases", say = "they expand to ${count} steps, and the limit is ${local.limits.steps}. Sweep fewer values or repeat less." }
      if count > local.limits.steps
    ],
    [for name, uses in local.phase_names : { at = uses[0], say = "${length(uses)} phases have this name. Give each its own." } if length(uses) > 1],
    [
      for phase in local.phases : [
        for name, uses in { for part in phase.parts : part.name => true... } :
        { at = "${phase.at}.steps[${name}]", say = "${length(uses)} steps have this name. Give each its own." } if length(uses) > 1
      ]
    ],
    [
      for i, phase in local.phases : [
        for key in keys(local.document.phases[i]) :
        { at = "${phase.at}.${key}", say = "cannot stand beside `steps`. Move it into a step." }
        if key != "name" && can(local.key_rules.step[key])
      ] if phase.nested
    ],
    [
      for i, points in local.phase_points : [
        [
          for text, uses in { for values in points : jsonencode(values) => true... } :
          { at = "${local.phases[i].at}.sweep", say = "${text} comes ${length(uses)} times. List each value once, and use `repeat`." } if length(uses) > 1
        ],
        [
          for values in points : { at = "${local.phases[i].at}.sweep", say = "one value is empty. Remove it, or the stray comma." }
          if contains([for value in values : value], "")
        ],
        [
          for n, values in points :
          { at = "${local.phases[i].at}.sweep[${n}]", say = "must have the same names as the first item: ${join(", ", keys(points[0]))}." }
          if keys(values) != keys(points[0])
        ],
      ]
    ],
  ])
  sweeps_ok = local.params_ok && length(local.sweep_errors) == 0

  baseline_errors = flatten([
    for i, points in local.phase_points : [
      [
        for name, _ in local.phases[i].baseline :
        { at = "${local.phases[i].at}.baseline.${name}", say = "the phase does not sweep this name.", word = name, among = keys(points[0]) }
        if !can(points[0][name])
      ],
      [
        for name, value in local.phases[i].baseline :
        { at = "${local.phases[i].at}.baseline.${name}", say = "\"${value}\" is not one of the sweep's values.", word = value, among = distinct(points[*][name]) }
        if try(!contains(points[*][name], value), false)
      ],
      [
        for baseline in [local.phases[i].baseline] :
        { at = "${local.phases[i].at}.baseline", say = "no item of the sweep has all of these values. Copy them from one item." }
        if length(baseline) > 1 && length(local.phases[i].listed) > 0 && !anytrue([for values in points : merge(values, baseline) == values])
      ],
    ] if local.values_ok
  ])
}
