# The search of each case that has one: which load it paces, over what range, and what that must hold.

locals {
  hold_path    = ".search.hold"
  widest_range = 1000000

  # The names of the loads that a search could mean. It must be one.
  searched_loads = [
    for c in local.cases : [
      for load in c.loads : load.name if c.search.trials > 0 && (c.search.load == "" ? !contains(load.keys, "rate") : load.name == c.search.load)
    ]
  ]
  searches = [
    for n, c in local.cases : merge(c.search, { at = "${c.at}.search", case = c, meant = local.searched_loads[n], entries = local.case_entries[n] })
    if c.search.trials > 0
  ]
  held_bounds = flatten([for s in local.searches : [for x in s.hold : [for b in x.bounds : merge(b.figure, { limit = b.limit, at = "${x.at}.${b.limit}_${b.figure.name}" })]]])

  search_errors = flatten([
    [
      for s in local.searches : [
        [for _ in [1] : { at = "${s.at}.rate", say = "must be the lowest and the highest rate for each VM, such as [100, 100000]." } if length(s.rates) != 2],
        [
          for low in [s.rates[0]] : { at = "${s.at}.rate", say = "must rise from above zero, by a factor of at most ${local.widest_range}. Write [LOW, HIGH]." }
          if length(s.rates) == 2 && !(low > 0 && low < reverse(s.rates)[0] && reverse(s.rates)[0] <= low * local.widest_range)
        ],
        [for _ in [1] : { at = s.at, say = "needs `run` and a `duration`, which is that of each trial. Add them." } if length(s.entries) == 0 || s.case.duration == 0],
        [for _ in [1] : { at = s.at, say = "would repeat the step's `actions` in each trial. Give those a phase of their own." } if length(s.case.chains) > 0],
        [
          for name in [s.load] : { at = "${s.at}.load", say = "no load of this step is named \"${name}\".", word = name, among = s.entries[*].name }
          if name != "" && length(s.meant) == 0
        ],
        [
          for names in [s.meant] : { at = s.at, say = "could pace ${join(" or ", names)}. Name one in `load`, or give the others a `rate`." }
          if s.load == "" && length(names) > 1
        ],
        [
          for e in s.entries : { at = "${e.at}.rate", say = "the search sets the rate. Remove this." }
          if contains(e.keys, "rate") && (e.searched || (s.load == "" && length(s.meant) == 0 && e.at == s.entries[0].at))
        ],
        [
          for e in s.entries : { at = e.at, say = "a trial can end early, which ${e.prepares ? "a script with `prepare: true`" : "verify"} must not. Give it a step of its own." }
          if e.prepares || e.tool == "verify"
        ],
        [
          for x in s.hold : [
            for key in setintersection(x.keys, ["from", "to", "action", "side"]) :
            { at = "${x.at}.${key}", say = "a trial is judged over all of its `duration`. Remove this, and use `warmup` to leave out its start." }
          ]
        ],
      ]
    ],
    [
      for b in local.held_bounds : { at = b.at, say = "cannot decide a trial. Bound a latency, a stall, errors or a metric, and put this in the load's `expect`." }
      if contains(["calm load", "search"], b.of) || b.metric == "vms" || (b.limit == "min" && !startswith(b.metric, "metric:"))
    ],
  ])

  plan_searches = [
    for n, c in local.cases : [
      for e in local.case_entries[n] : {
        load = e.name
        low  = min(c.search.rates...)
        high = max(c.search.rates...)
        hold = [for limit in flatten(local.entry_limits[e.id]) : limit if endswith(limit.at, local.hold_path)]
      } if e.searched
    ]
  ]
}
