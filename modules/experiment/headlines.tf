# Refuses a headline's figure that its load can never have, which would show only after the run.

locals {
  # What decides which figures a load has.
  entry_traits = {
    for e in local.entries : e.id => {
      paced  = e.rate > 0
      swept  = length(local.phase_points[local.case_steps[e.case].point.phase][0]) > 0
      joined = anytrue([for other in local.case_entries[e.case] : other.start > e.start])
      # Each action, with and without its round.
      actions = lookup(local.case_action_names, e.case, [])
    } if length(e.headline) + length(e.expect) > 0
  }
  case_action_names = {
    for case, names in { for link in local.scheduled_links : link.case => link.name... } :
    case => distinct(concat([for name in names : replace(name, "/(\\.\\d+)?(\\.node\\d+)?$/", "")], names))
  }

  # These add a chart, and are no figures.
  charts = {
    scalability = { names = ["scalability"], of = "calm load", lacking = [] }
    disk_io     = { names = ["disk_io"], of = "work", lacking = [] }
  }
  headline_figures = merge(local.figures, local.charts)

  asked_figures = flatten([
    for e in local.entries : [
      for name in e.headline : merge(local.entry_traits[e.id], {
        at     = "${e.at}.headline"
        name   = name
        figure = local.headline_figures[replace(name, local.own_metric, "$${1}NAME")]
        tool   = e.workload.tool
        acts   = length(local.case_steps[e.case].actions) > 0
      })
    ]
  ])

  headline_errors = flatten([
    [
      for e in local.entries : { at = "${e.at}.headline", say = "names a figure twice. Keep one." }
      if length(distinct([for name in e.headline : try(local.figures[name].names[0], name)])) < length(e.headline)
    ],
    [
      for e in local.entries : { at = "${e.at}.headline", say = "a script with `prepare: true` gives no result to show. Remove one of the two." }
      if length(e.headline) > 0 && lookup(e.workload, "prepare", "false") == "true"
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.tool} does not report ${f.name}. Remove it." }
      if contains(f.figure.lacking, f.tool)
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.name} is measured after an action, and this step has none. For latency use mean_ms or p99_ms." }
      if contains(["impact", "action"], f.figure.of) && !f.acts
    ],
    [
      for f in local.asked_figures : {
        at  = f.at
        say = "${f.name} is of a whole load, and this one is shown before and after ${f.acts ? "its step's actions" : "a later load"}. Remove it."
      } if(f.figure.of == "calm load" && (f.acts || f.joined)) || (f.figure.names[0] == "stall_s" && f.joined && !f.acts)
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.name} needs a `sweep` over depth, clients or VMs. Add one, or remove it." }
      if contains(["linear_percent", "scalability"], f.figure.names[0]) && !f.swept
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "a load with a `rate` has no ${f.name}. Remove one of the two." }
      if contains(["concurrency", "scalability"], f.name) && f.paced
    ],
  ])
}
