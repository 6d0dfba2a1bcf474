# The bounds that each load must hold. A key is min_ or max_ and then the plan's name for the metric.

locals {
  entry_expects = {
    for e in local.entries : e.id => [
      for i, item in e.expect : {
        at        = "${e.at}.expect[${i}]"
        entry     = { for key in ["group", "start", "warmup", "end"] : key => e[key] }
        tool      = e.workload.tool
        prepares  = lookup(e.workload, "prepare", "false") == "true"
        disks     = lookup(item, "disks", "")
        direction = lookup(item, "direction", "")
        from      = local.seconds[lookup(item, "from", "0s")]
        to        = can(item.to) ? local.seconds[item.to] : null
        bounds = {
          for metric, limits in {
            for key, text in item : substr(key, 4, -1) => { (substr(key, 0, 3)) = try(tonumber(text), local.bytes[text]) }...
            if can(regex("^(min|max)_", key))
          } : metric => merge(limits...)
        }
      }
    ]
  }
  expects = flatten(values(local.entry_expects))

  plan_expects = {
    for id, items in local.entry_expects : id => flatten([
      for x in items : [
        for metric, limits in x.bounds : merge(limits, {
          for key, value in { metric = metric, disks = x.disks, direction = x.direction, from_s = x.from, to_s = coalesce(x.to, 0) } :
          key => value if !contains(local.nothing, value)
        })
      ]
    ])
  }

  unreported = { fio = ["tps"], vdbench = ["tps"], verify = ["tps"], pgbench = ["iops", "bytes_per_s"], script = local.percentiles }

  expect_errors = flatten([
    [for x in local.expects : { at = x.at, say = "states no bound. Add one, such as min_iops or max_p99_ms." } if length(x.bounds) == 0],
    [for x in local.expects : { at = x.at, say = "a script with `prepare: true` gives no result to check. Remove one of the two." } if x.prepares],
    [
      for x in local.expects : [
        for metric, _ in x.bounds :
        { at = x.at, say = "${x.tool} does not report ${metric}. Bound ${lookup({ pgbench = "tps or a latency", script = "a rate or mean_ms" }, x.tool, "iops or a latency")}." }
        if contains(local.unreported[x.tool], metric)
      ]
    ],
    [
      for x in local.expects : [
        for metric, limits in x.bounds : { at = x.at, say = "min_${metric} is above max_${metric}, so no run could meet both. Swap them." }
        if try(limits.min > limits.max, false)
      ]
    ],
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
