# Checks the blueprint's keys, and that each holds a map, a list or a single value as it should.
#
# Each map and value carries `at`, its path for messages, and `scope`, which says whose sweep
# values it sees. Nothing here trusts the document: what has the wrong shape is skipped and reported.

locals {
  written = [for id, document in local.yaml_documents : document if id == "blueprint" && local.yaml_ok]

  group_maps = flatten([
    for root in local.written : [
      for name in try(keys(root.groups), []) :
      { kind = "group", at = "groups.${name}", scope = "params", name = name, value = root.groups[name] }
    ]
  ])
  role_maps = flatten([
    for group in local.group_maps : [
      for role in try(keys(group.value.disks), []) :
      { kind = "disks", at = "${group.at}.disks.${role}", scope = "group ${group.name}", value = group.value.disks[role] }
    ]
  ])
  workload_maps = flatten([
    for root in local.written : [
      for name in try(keys(root.workloads), []) : {
        kind  = try(coalesce(tostring(root.workloads[name].tool)), "")
        at    = "workloads.${name}"
        scope = "workload ${name}"
        value = root.workloads[name]
      }
    ]
  ])
  phase_maps = flatten([
    for root in local.written : [
      for i, phase in try(concat(root.phases, []), []) :
      { kind = "phase", at = try("phases[${phase.name}]", "phases[${i}]"), scope = "phase ${i}", value = phase }
    ]
  ])
  step_maps = flatten([
    for phase in local.phase_maps : [
      for i, step in try(concat(phase.value.steps, []), []) :
      { kind = "step", at = try("${phase.at}.steps[${step.name}]", "${phase.at}.steps[${i}]"), scope = phase.scope, value = step }
    ]
  ])
  entry_maps = flatten([
    for step in concat(local.phase_maps, local.step_maps) : [
      for i, entry in try(concat(step.value.run, []), []) :
      { kind = "entry", at = "${step.at}.run[${i}]", scope = step.scope, value = entry }
    ]
  ])
  expect_maps = flatten([
    for entry in local.entry_maps : [
      for i, bound in try(concat(entry.value.expect, []), []) :
      { kind = "expect", at = "${entry.at}.expect[${i}]", scope = entry.scope, value = bound }
    ]
  ])
  search_maps = [
    for step in concat(local.phase_maps, local.step_maps) :
    { kind = "search", at = "${step.at}.search", scope = step.scope, value = step.value.search } if can(step.value.search)
  ]
  hold_maps = [
    for search in local.search_maps : { kind = "expect", at = "${search.at}.hold", scope = search.scope, value = search.value.hold } if can(search.value.hold)
  ]
  action_maps = flatten([
    for step in concat(local.phase_maps, local.step_maps) : [
      for i, action in try(concat(step.value.actions, []), []) :
      { kind = "action", at = "${step.at}.actions[${i}]", scope = step.scope, value = action }
    ]
  ])
  link_maps = flatten([
    for action in local.action_maps : [
      for i, link in try(concat(action.value.chain, []), []) :
      { kind = "link", at = "${action.at}.chain[${i}]", scope = action.scope, value = link }
    ]
  ])
  maps = [
    for m in concat(
      [for root in local.written : { kind = "blueprint", at = "", scope = "params", value = root }],
      local.group_maps, local.role_maps, [for w in local.workload_maps : w if contains(local.tools, w.kind)],
      local.phase_maps, local.step_maps, local.entry_maps, local.expect_maps, local.search_maps, local.hold_maps, local.action_maps, local.link_maps,
    ) : m if can(keys(m.value))
  ]

  # The fleet's hardware and the number of steps are settled before any sweep value exists.
  unswept_keys = {
    disks = ["count", "size", "total_size", "controller", "storage"]
    phase = ["sweep", "baseline", "repeat"]
  }
  members = flatten([
    for m in local.maps : [
      for key, value in m.value : {
        at    = trimprefix("${m.at}.${key}", ".")
        scope = contains(lookup(local.unswept_keys, m.kind, []), key) ? "params" : m.scope
        rule  = local.key_rules[m.kind][replace(key, local.own_metric, "$${1}NAME")]
        value = value
        is    = can(keys(value)) ? "object" : can(concat(value, [])) ? "array" : "one"
      } if can(local.key_rules[m.kind][replace(key, local.own_metric, "$${1}NAME")])
    ]
  ])
  collections = [for m in local.members : m if m.rule.holds != "one" && m.is == m.rule.holds]

  # A sweep is a map of names to values, or a list of such maps with one value each.
  sweep_members = [for m in local.members : m if m.rule.type == "sweep"]
  sweep_maps = flatten([
    for m in local.sweep_members : [
      for i, value in [[m.value], m.value][m.is == "array" ? 1 : 0] :
      { at = m.is == "array" ? "${m.at}[${i}]" : m.at, takes_lists = m.is != "array", value = value }
    ]
  ])
  sweep_axes = flatten([
    for m in local.sweep_maps : [
      for name in try(keys(m.value), []) : {
        at     = "${m.at}.${name}"
        name   = name
        values = [[m.value[name]], m.value[name]][m.takes_lists && can(concat(m.value[name], [])) ? 1 : 0]
      }
    ]
  ])

  leaves = flatten([
    [for m in local.members : { at = m.at, scope = m.scope, type = m.rule.type, value = m.value } if m.rule.holds == "one" && m.rule.type != "sweep"],
    [
      for m in local.collections : [
        for key, value in m.value :
        { at = m.is == "array" ? "${m.at}[${key}]" : "${m.at}.${key}", scope = m.scope, type = m.rule.type, value = value }
      ]
    ],
    [
      for m in local.collections : [for key in keys(m.value) : { at = m.at, scope = "params", type = m.rule.key_type, value = key }]
      if m.is == "object"
    ],
    [for axis in local.sweep_axes : { at = axis.at, scope = "params", type = "variable_name", value = axis.name }],
    [for axis in local.sweep_axes : [for value in axis.values : { at = axis.at, scope = "params", type = "text", value = value }]],
  ])
  scalars = [for leaf in local.leaves : leaf if !contains(local.map_types, leaf.type)]
}

locals {
  unknown_keys = flatten([
    for m in local.maps : [
      for key in keys(m.value) : { at = trimprefix("${m.at}.${key}", "."), key = key, kind = m.kind }
      if !can(local.key_rules[m.kind][replace(key, local.own_metric, "$${1}NAME")])
    ]
  ])

  shape_errors = flatten([
    [for k in local.unknown_keys : { at = k.at, say = "unknown key.", word = k.key, among = keys(local.key_rules[k.kind]) }],
    [
      for m in local.maps : [
        for key in local.definitions[m.kind].required : { at = trimprefix("${m.at}.${key}", "."), say = "is missing. Add it." }
        if !contains(keys(m.value), key)
      ]
    ],
    [
      for w in local.workload_maps : {
        at    = "${w.at}.tool"
        say   = w.kind == "" ? "is missing." : "\"${w.kind}\" is not a tool."
        word  = w.kind
        among = local.tools
      } if can(keys(w.value)) && !contains(local.tools, w.kind)
    ],
    [
      for m in local.members : {
        at  = m.at
        say = m.rule.holds == "array" ? "must be a list. Write it in [ ], or start each item with \"- \"." : "must be a map of names, each followed by a colon and a space."
      } if m.rule.holds != "one" && m.is != m.rule.holds
    ],
    [for m in local.collections : { at = m.at, say = "is empty. Give it at least one item." } if length(m.value) < m.rule.least],
    [
      for leaf in local.leaves : { at = leaf.at, say = "must be a map, such as {key: value}." }
      if contains(local.map_types, leaf.type) && !can(keys(leaf.value))
    ],
    [for s in local.scalars : { at = s.at, say = "has no value. Give it one, or remove it." } if s.value == null],
    [
      for s in local.scalars : {
        at  = s.at
        say = "must be a single value, not a list or a map.${startswith(s.at, "params.") ? " Write the values of a sweep as \"1, 4, 16\"." : ""}${strcontains(s.at, ".headline[") ? " Write \"metric:NAME\", with no space." : ""}"
      } if !can(tostring(s.value))
    ],
    [for m in local.sweep_maps : { at = m.at, say = "must map a name to its values, such as {depth: [1, 4, 16]}." } if try(length(keys(m.value)), 0) == 0],
    [for m in local.sweep_members : { at = m.at, say = "is empty. Give it values, or remove it." } if try(length(concat(m.value, [])) == 0, false)],
    [for axis in local.sweep_axes : { at = axis.at, say = "is empty. Give it at least one value." } if length(axis.values) == 0],
  ])
  shape_ok = local.yaml_ok && length(local.shape_errors) == 0

  # From here on the document has the right shape, or is empty. (Indexing a pair chooses between
  # values of different types, which a conditional cannot.)
  document = merge(
    { name = "", description = "", requires = [], accept = [], params = {}, groups = {}, workloads = {}, phases = [] },
    [for root in local.written : root if local.shape_ok]...
  )
}
