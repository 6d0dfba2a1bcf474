# Refuses a headline's figure that its load can never have, which would show only after the run.

locals {
  percentiles    = ["p50_ms", "p95_ms", "p99_ms", "p99_9_ms", "max_ms"]
  period_figures = concat(["vms", "rate", "throughput", "mean_ms", "disk_io"], local.percentiles)
  action_figures = [
    "dip", "action_time", "time_to_cluster_ready", "time_to_boot", "time_to_first_io", "time_to_full_rate", "time_to_usual_latency",
  ]
  unknown_figures = {
    fio     = []
    vdbench = []
    verify  = ["passes", "coverage"]
    pgbench = ["throughput", "passes", "coverage"]
    script  = concat(local.percentiles, ["passes", "coverage", "concurrency"])
  }

  asked_figures = flatten([
    for entries in local.case_entries : [
      for e in entries : [
        for name in e.headline : {
          at      = "${e.at}.headline"
          name    = name
          tool    = e.workload.tool
          paced   = e.rate > 0
          swept   = length(local.phase_points[local.case_steps[e.case].point.phase][0]) > 0
          actions = length(local.case_steps[e.case].actions) > 0
          joined  = anytrue([for other in entries : other.start > e.start])
        }
      ]
    ]
  ])

  headline_errors = flatten([
    [
      for e in local.entries : { at = "${e.at}.headline", say = "names a figure twice. Keep one." }
      if length(distinct(e.headline)) < length(e.headline)
    ],
    [
      for e in local.entries : { at = "${e.at}.headline", say = "a script with `prepare: true` gives no result to show. Remove one of the two." }
      if length(e.headline) > 0 && lookup(e.workload, "prepare", "false") == "true"
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.tool} does not report ${f.name}. Remove it." }
      if contains(local.unknown_figures[f.tool], f.name) || (startswith(f.name, "metric:") && !contains(["script", "pgbench"], f.tool))
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.name} is measured after an action, and this step has none. For latency use mean_ms or p99_ms." }
      if contains(local.action_figures, f.name) && !f.actions
    ],
    [
      for f in local.asked_figures : {
        at  = f.at
        say = "${f.name} is of a whole load, and this one is shown before and after ${f.actions ? "its step's actions" : "a later load"}. Remove it."
      } if(f.actions || f.joined) && !contains(concat(local.period_figures, local.action_figures, f.actions ? ["longest_stall"] : []), f.name)
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.name} needs a `sweep` over depth, clients or VMs. Add one, or remove it." }
      if contains(["share_of_linear", "scalability"], f.name) && !f.swept
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "a load with a `rate` has no ${f.name}. Remove one of the two." }
      if contains(["concurrency", "scalability"], f.name) && f.paced
    ],
  ])
}
