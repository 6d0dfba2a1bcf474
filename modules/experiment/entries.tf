# The loads of each case: who runs them, when, and how fast.

locals {
  workload_tokens = { for name, workload in local.document.workloads : name => regexall(local.token, jsonencode(workload)) }

  case_entries = [
    for n, s in local.case_steps : [
      for i, entry in s.run : {
        id   = "${n}.${i}"
        case = n
        at   = "${s.at}.run[${i}]"
        keys = keys(entry)
        # A default name comes from what was written, so that it is the same at every point of a sweep.
        name = lookup(entry, "name", replace(
          length([for other in s.written : true if other.workload == s.written[i].workload]) > 1 ? "${s.written[i].group}-${s.written[i].workload}" : s.written[i].workload,
          "/\\$\\{_*|\\}/", "",
        ))
        group    = entry.group
        active   = tonumber(try(entry.active, entry.active_per_node * length(local.used_nodes[entry.group]), local.vm_counts[entry.group]))
        start    = local.seconds[lookup(entry, "at", "0s")]
        stagger  = local.seconds[lookup(entry, "stagger", "0s")]
        rate     = tonumber(lookup(entry, "rate", 0))
        expect   = lookup(entry, "expect", [])
        headline = lookup(entry, "headline", [])
        warmup   = s.warmup
        end      = s.warmup + s.duration
        uses     = entry.workload
        workload = jsondecode(join("", [for t in local.workload_tokens[entry.workload] : lookup(s.point.json, t, t)]))
      }
    ] if local.steps_ok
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
        say = "asks for ${e.active} VMs, and the group ${e.group} has ${local.vm_counts[e.group]}. Lower it, or enlarge the group."
      } if e.active > local.vm_counts[e.group]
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

  plan_entries = {
    for e in local.entries : e.id => {
      for key, value in {
        name      = e.name
        group     = e.group
        active    = e.active
        at_s      = e.start
        stagger_s = e.stagger
        rate      = e.rate
        workload  = local.plan_workloads[e.id]
        expect    = local.plan_expects[e.id]
        headline  = e.headline
      } : key => value if !contains(local.nothing, value)
    }
  }
}
