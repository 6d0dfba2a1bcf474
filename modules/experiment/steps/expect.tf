# The bounds that each load must hold. A key is min_ or max_ and then a figure's name.

locals {
  entry_expects = { for e in local.entries : e.id => [for x in e.expect : merge(x, { load = local.entry_traits[e.id] })] }
  expects       = flatten(values(local.entry_expects))
  bounds        = flatten([for x in local.expects : [for b in x.bounds : merge(b.figure, { x = x, at = "${x.at}.${b.limit}_${b.figure.name}" })]])

  # For each item of an `expect`, the limits on each figure, under the plan's names.
  entry_limits = {
    for e in local.entries : e.id => [
      for x in e.expect : [
        for metric, bounds in { for b in x.bounds : b.figure.metric => b... } : merge(
          { at = x.at, twice = length(toset(bounds[*].limit)) < length(bounds), metric = metric, min = null, max = null },
          { disks = x.disks, direction = x.direction, from_s = x.from, to_s = x.to, action = x.action, side = x.side },
          [for b in bounds : { (b.limit) = b.value }]...
        )
      ]
    ]
  }
  limits = flatten(values(local.entry_limits))

  # The keys that narrow a bound, by what has its figure.
  work_keys      = ["disks", "direction", "from", "to"]
  narrowing_keys = { work = local.work_keys, impact = ["action", "side"], "load or impact" = ["action", "side"], action = ["action"] }

  expect_errors = flatten([
    [for x in local.expects : { at = x.at, say = "states no bound. Add one, such as min_iops or max_p99_ms." } if length(x.bounds) == 0],
    [for x in local.expects : { at = x.at, say = "a script with `prepare: true` gives no result to check. Remove one of the two." } if x.load.prepares],
    [
      for b in local.bounds : { at = b.x.at, say = "${b.x.load.tool} does not report ${b.name}. Bound ${lookup({ pgbench = "tps or a latency", script = "a rate or mean_ms" }, b.x.load.tool, "iops or a latency")}." }
      if contains(b.lacking, b.x.load.tool)
    ],
    [
      for l in local.limits : { at = l.at, say = "min_${l.metric} is above max_${l.metric}, so no run could meet both. Swap them." }
      if(l.min == null || l.max == null ? false : l.min > l.max)
    ],
    [for l in local.limits : { at = l.at, say = "bounds ${l.metric} twice, under two of its names. Keep one." } if l.twice],
    [
      for b in local.bounds : [
        for key in setsubtract(
          setintersection(b.x.keys, concat(local.work_keys, ["action", "side"])),
          b.direction != "" ? ["disks", "from", "to"] : lookup(local.narrowing_keys, b.of, []),
        ) : { at = b.at, say = "cannot be narrowed by `${key}`. Remove that, or give this bound an item of its own." }
      ]
    ],
    [
      for b in local.bounds : { at = b.at, say = "is measured after an action, and this step has none. For latency use max_mean_ms or max_p99_ms." }
      if(contains(["impact", "action"], b.of) || (b.of == "load or impact" && "${b.x.action}${b.x.side}" != "")) && length(b.x.load.actions) == 0
    ],
    [
      for x in local.expects : { at = "${x.at}.action", say = "no action of this step is named \"${x.action}\".", word = x.action, among = x.load.actions }
      if x.action != "" && length(x.load.actions) > 0 && !contains(x.load.actions, x.action)
    ],
    [for b in local.bounds : { at = b.at, say = "needs a `sweep` over depth, clients or VMs. Add one, or remove it." } if b.metric == "linear_percent" && !b.x.load.swept],
    [for b in local.bounds : { at = b.at, say = "is the answer of a `search`, and this load has none. Bound rate, which is each VM's." } if b.of == "search" && !b.x.load.searched],
    [for b in local.bounds : { at = b.at, say = "a load with a `rate` has no concurrency. Remove one of the two." } if b.name == "concurrency" && b.x.load.paced],
    [
      for x in local.expects :
      { at = "${x.at}.disks", say = "the group ${x.load.group} has no disk role \"${x.disks}\".", word = x.disks, among = local.role_names[x.load.group] }
      if x.disks != "" && !contains(local.role_names[x.load.group], x.disks)
    ],
    [
      for x in local.expects : { at = x.at, say = "pgbench reports transactions, which have no disk or direction. Remove `disks` and `direction`." }
      if x.load.tool == "pgbench" && "${x.disks}${x.direction}" != ""
    ],
    [
      for x in local.expects : { at = x.at, say = "its window goes past the step's end at ${x.load.end}s. Lower `from` or `to`." }
      if x.load.end > 0 && (x.from >= x.load.end || coalesce(x.to, 0) > x.load.end)
    ],
    [
      for x in local.expects :
      { at = "${x.at}.to", say = "must be after ${max(x.from, x.load.start, x.load.warmup)}s: `from`, the load's start and the warm-up all come before it." }
      if(x.to == null ? false : x.to <= max(x.from, x.load.start, x.load.warmup))
    ],
  ])
}
