# The bounds that each load must hold. A key is min_ or max_ and then a figure's name.

locals {
  entry_expects = {
    for e in local.entries : e.id => [
      for i, item in e.expect : {
        at        = "${e.at}.expect[${i}]"
        entry     = { for key in ["group", "start", "warmup", "end"] : key => e[key] }
        tool      = e.workload.tool
        prepares  = lookup(e.workload, "prepare", "false") == "true"
        load      = local.entry_traits[e.id]
        keys      = keys(item)
        disks     = lookup(item, "disks", "")
        direction = lookup(item, "direction", "")
        from      = local.seconds[lookup(item, "from", "0s")]
        to        = can(item.to) ? local.seconds[item.to] : null
        action    = lookup(item, "action", "")
        side      = lookup(item, "side", "")
        bounds = [
          for key, text in item : {
            key    = key
            limit  = substr(key, 0, 3)
            name   = substr(key, 4, -1)
            figure = local.figures[replace(substr(key, 4, -1), local.own_metric, "$${1}NAME")]
            text   = text
          } if can(regex("^(min|max)_", key))
        ]
      }
    ]
  }
  expects = flatten(values(local.entry_expects))

  # For each item of an `expect`, the bounds on each figure, by the plan's name for it.
  expect_limits = {
    for id, items in local.entry_expects : id => [
      for x in items : {
        for b in x.bounds : startswith(b.name, "metric:") ? b.name : b.figure.names[0] => {
          (b.limit) = b.figure.type == "size" ? local.bytes[b.text] : try(tonumber(b.text), local.seconds[b.text])
        }...
      }
    ]
  }
  limits_on = flatten([
    for id, items in local.expect_limits : [
      for i, item in items : [for metric, limits in item : { at = local.entry_expects[id][i].at, metric = metric, given = length(limits), limits = merge(limits...) }]
    ]
  ])
  bounds = flatten([for x in local.expects : [for b in x.bounds : merge(b, { x = x, at = "${x.at}.${b.key}" })]])

  plan_expects = {
    for id, items in local.entry_expects : id => flatten([
      for i, x in items : [
        for metric, limits in local.expect_limits[id][i] : merge(concat(limits, [{
          for key, value in { metric = metric, disks = x.disks, direction = x.direction, from_s = x.from, to_s = coalesce(x.to, 0), action = x.action, side = x.side } :
          key => value if !contains(local.nothing, value)
        }])...)
      ]
    ])
  }

  # The keys that narrow a bound, by what has its figure.
  work_keys      = ["disks", "direction", "from", "to"]
  narrowing_keys = { work = local.work_keys, impact = ["action", "side"], "load or impact" = ["action", "side"], action = ["action"] }

  expect_errors = flatten([
    [for x in local.expects : { at = x.at, say = "states no bound. Add one, such as min_iops or max_p99_ms." } if length(x.bounds) == 0],
    [for x in local.expects : { at = x.at, say = "a script with `prepare: true` gives no result to check. Remove one of the two." } if x.prepares],
    [
      for b in local.bounds : { at = b.x.at, say = "${b.x.tool} does not report ${b.name}. Bound ${lookup({ pgbench = "tps or a latency", script = "a rate or mean_ms" }, b.x.tool, "iops or a latency")}." }
      if contains(b.figure.lacking, b.x.tool)
    ],
    [
      for l in local.limits_on : { at = l.at, say = "min_${l.metric} is above max_${l.metric}, so no run could meet both. Swap them." }
      if try(l.limits.min > l.limits.max, false)
    ],
    [for l in local.limits_on : { at = l.at, say = "bounds ${l.metric} twice, under two of its names. Keep one." } if l.given > length(l.limits)],
    [
      for b in local.bounds : [
        for key in setsubtract(
          setintersection(b.x.keys, concat(local.work_keys, ["action", "side"])),
          b.figure.direction != "" ? ["disks", "from", "to"] : lookup(local.narrowing_keys, b.figure.of, []),
        ) : { at = b.at, say = "cannot be narrowed by `${key}`. Remove that, or give this bound an item of its own." }
      ]
    ],
    [
      for b in local.bounds : { at = b.at, say = "is measured after an action, and this step has none. For latency use max_mean_ms or max_p99_ms." }
      if(contains(["impact", "action"], b.figure.of) || (b.figure.of == "load or impact" && "${b.x.action}${b.x.side}" != "")) && length(b.x.load.actions) == 0
    ],
    [
      for x in local.expects : { at = "${x.at}.action", say = "no action of this step is named \"${x.action}\".", word = x.action, among = x.load.actions }
      if x.action != "" && length(x.load.actions) > 0 && !contains(x.load.actions, x.action)
    ],
    [for b in local.bounds : { at = b.at, say = "needs a `sweep` over depth, clients or VMs. Add one, or remove it." } if b.figure.names[0] == "linear_percent" && !b.x.load.swept],
    [for b in local.bounds : { at = b.at, say = "a load with a `rate` has no concurrency. Remove one of the two." } if b.name == "concurrency" && b.x.load.paced],
    [
      for x in local.expects :
      { at = "${x.at}.disks", say = "the group ${x.entry.group} has no disk role \"${x.disks}\".", word = x.disks, among = keys(local.roles[x.entry.group]) }
      if x.disks != "" && !can(local.roles[x.entry.group][x.disks])
    ],
    [
      for x in local.expects : { at = x.at, say = "pgbench reports transactions, which have no disk or direction. Remove `disks` and `direction`." }
      if x.tool == "pgbench" && "${x.disks}${x.direction}" != ""
    ],
    [
      for x in local.expects : { at = x.at, say = "its window goes past the step's end at ${x.entry.end}s. Lower `from` or `to`." }
      if x.entry.end > 0 && (x.from >= x.entry.end || coalesce(x.to, 0) > x.entry.end)
    ],
    [
      for x in local.expects :
      { at = "${x.at}.to", say = "must be after ${max(x.from, x.entry.start, x.entry.warmup)}s: `from`, the load's start and the warm-up all come before it." }
      if try(x.to <= max(x.from, x.entry.start, x.entry.warmup), false)
    ],
  ])
}
