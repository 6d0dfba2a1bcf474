# Refuses a headline's figure that its load can never have, which would show only after the run.

locals {
  # What decides which figures a load has, and when.
  entry_traits = {
    for e in local.entries : e.id => {
      tool     = e.tool
      prepares = e.prepares
      group    = e.group
      start    = e.start
      warmup   = e.warmup
      end      = e.end
      paced    = e.rate > 0 || e.searched
      searched = e.searched
      swept    = length(local.phases[e.phase].swept) > 0
      joined   = anytrue([for other in local.case_entries[e.case] : other.start > e.start])
      acts     = length(local.cases[e.case].chains) > 0
      actions  = local.action_names[e.case]
    } if length(e.headline) + length(e.expect) > 0
  }
  # Each action of each case, with and without its round.
  action_names = [
    for actions in local.case_actions : distinct(concat([for a in actions : replace(a.name, "/(\\.\\d+)?(\\.node\\d+)?$/", "")], actions[*].name))
  ]

  asked_figures = flatten([for e in local.entries : [for figure in e.headline : merge(figure, local.entry_traits[e.id], { at = "${e.at}.headline" })]])

  headline_errors = flatten([
    [
      for e in local.entries : { at = "${e.at}.headline", say = "names a figure twice. Keep one." }
      if length(toset(e.headline[*].metric)) < length(e.headline)
    ],
    [
      for e in local.entries : { at = "${e.at}.headline", say = "a script with `prepare: true` gives no result to show. Remove one of the two." }
      if length(e.headline) > 0 && e.prepares
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.tool} does not report ${f.name}. Remove it." }
      if contains(f.lacking, f.tool)
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.name} is measured after an action, and this step has none. For latency use mean_ms or p99_ms." }
      if contains(["impact", "action"], f.of) && !f.acts
    ],
    [
      for f in local.asked_figures : {
        at  = f.at
        say = "${f.name} is of a whole load, and this one is shown before and after ${f.acts ? "its step's actions" : "a later load"}. Remove it."
      } if(f.of == "calm load" && (f.acts || f.joined)) || (f.metric == "stall_s" && f.joined && !f.acts)
    ],
    [
      for f in local.asked_figures : { at = f.at, say = "${f.name} needs a `sweep` over depth, clients or VMs. Add one, or remove it." }
      if contains(["linear_percent", "scalability"], f.metric) && !f.swept
    ],
    [for f in local.asked_figures : { at = f.at, say = "${f.name} is the answer of a `search`, and this load has none. Use rate." } if f.of == "search" && !f.searched],
    [
      for f in local.asked_figures : { at = f.at, say = "a load with a `rate` has no ${f.name}. Remove one of the two." }
      if contains(["concurrency", "scalability"], f.name) && f.paced
    ],
  ])
}
