# The loads of each case: who runs them, when, and how fast.

locals {
  case_entries = [
    for n, c in local.cases : [
      for i, load in c.loads : merge(load, {
        id       = "${n}.${i}"
        case     = n
        phase    = c.phase
        warmup   = c.warmup
        end      = c.warmup + c.duration
        tool     = load.workload.tool
        prepares = contains(load.workload.flags, "prepare")
        searched = local.searched_loads[n] == [load.name]
        # A search's bounds are checked as the load's own are.
        expect = concat(load.expect, [for item in c.search.hold : item if local.searched_loads[n] == [load.name]])
        active = coalesce(
          load.active,
          load.active_per_node == null ? var.groups[load.group].count : load.active_per_node * length(var.groups[load.group].nodes),
        )
        # The disk roles that its workload's keys name.
        roles = { for key, role in lookup(local.default_role_keys[load.group], load.workload.tool, {}) : key => lookup(load.workload.texts, key, role) }
      })
    ]
  ]
  entries = flatten(local.case_entries)

  entry_errors = flatten([
    [
      for entries in local.case_entries : [
        for name, uses in { for e in entries : e.name => e.at... } :
        { at = uses[1], say = "another load of this step is also named \"${name}\". Give each a `name` of its own." } if length(uses) > 1
      ]
    ],
    [
      for e in local.entries : { at = e.at, say = "has both `active` and `active_per_node`. Keep one." }
      if contains(e.keys, "active") && contains(e.keys, "active_per_node")
    ],
    [
      for e in local.entries : {
        at  = "${e.at}.${contains(e.keys, "active") ? "active" : "active_per_node"}"
        say = "asks for ${e.active} VMs, and the group ${e.group} has ${var.groups[e.group].count}. Lower it, or enlarge the group."
      } if e.active > var.groups[e.group].count
    ],
    [
      for e in local.entries : { at = "${e.at}.at", say = "starts at ${e.start}s, and the step ends at ${e.end}s. Start earlier, or lengthen `duration`." }
      if e.end > 0 && e.start >= e.end
    ],
    [
      for e in local.entries : {
        at  = "${e.at}.stagger"
        say = "the last of ${e.active} VMs starts at ${format("%g", e.start + (e.active - 1) * e.stagger)}s, and the step ends at ${e.end}s. Shorten `stagger`, or lengthen `duration`."
      } if e.start < e.end && e.start + (e.active - 1) * e.stagger >= e.end
    ],
    [
      for e in local.entries : { at = "${e.at}.rate", say = "must be more than zero. Leave it out to run uncapped." }
      if contains(e.keys, "rate") && e.rate == 0
    ],
  ])

  plan_entries = [
    for entries in local.case_entries : [
      for e in entries : {
        name      = e.name
        group     = e.group
        active    = e.active
        at_s      = e.start
        stagger_s = e.stagger
        rate      = e.searched ? min(local.cases[e.case].search.rates...) : e.rate
        workload  = merge(e.workload, { texts = merge(e.workload.texts, e.roles) })
        expect    = [for limit in flatten(local.entry_limits[e.id]) : limit if !endswith(limit.at, local.hold_path)]
        headline  = e.headline[*].name
      }
    ]
  ]
}
