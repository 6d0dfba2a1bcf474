# The loads of each case, with their workloads and the figures that they name.

locals {
  # A path as the plan's files are keyed: without "./" or doubled slashes.
  path_clutter = "/(^|/)(\\./|/)*\\./|(/)/+/"

  tool_defaults = { verify = { mode = "writes" } }
  workload_tokens = {
    for name, workload in local.document.workloads :
    name => regexall(local.token, jsonencode(merge(lookup(local.tool_defaults, workload.tool, {}), workload, { name = name })))
  }

  # Most points of a sweep fill in a workload alike, so each is converted once, by its JSON.
  workload_texts = [
    for c in local.sound_cases : {
      for name in distinct(lookup(c.step, "run", [])[*].workload) :
      name => join("", [for t in local.workload_tokens[name] : lookup(c.point.json, t, t)]) if can(local.workload_tokens[name])
    }
  ]
  filled_workloads = { for text in toset(flatten([for texts in local.workload_texts : values(texts)])) : text => jsondecode(text) }

  # A tool's own keys are sorted by their type in the schema, so that a new one needs no line here.
  workload_keys = ["name", "tool", "file", "scripts", "settings"]
  own_key_types = {
    for tool in local.tools : tool => { for key, rule in local.key_rules[tool] : key => rule.type if !contains(local.workload_keys, key) }
  }
  workloads = {
    for text, w in local.filled_workloads : text => {
      name     = w.name
      tool     = w.tool
      file     = replace(lookup(w, "file", ""), local.path_clutter, "$${1}$${3}")
      scripts  = [for script in lookup(w, "scripts", []) : replace(script, local.path_clutter, "$${1}$${3}")]
      settings = lookup(w, "settings", {})
      flags    = [for key, type in local.own_key_types[w.tool] : key if type == "boolean" && lookup(w, key, "") == "true"]
      numbers  = { for key, type in local.own_key_types[w.tool] : key => tonumber(w[key]) if type == "count" && can(w[key]) }
      texts    = { for key, type in local.own_key_types[w.tool] : key => w[key] if !contains(["boolean", "count"], type) && can(w[key]) }
    }
  }
}

locals {
  # These add a chart to a headline, and are no figures.
  charts = {
    scalability = { names = ["scalability"], of = "calm load", type = "", direction = "", lacking = [] }
    disk_io     = { names = ["disk_io"], of = "work", type = "", direction = "", lacking = [] }
  }
  known_figures = merge(local.figures, local.charts)
  bound_key     = "^(?:min|max)_"

  # The items of each load's `expect`, by its position, and the search's `hold`.
  written_expects = [
    for c in local.sound_cases : merge(
      { for i, entry in lookup(c.step, "run", []) : i => [for j, item in lookup(entry, "expect", []) : { at = "${c.at}.run[${i}].expect[${j}]", item = item }] },
      { hold = [for item in try([c.step.search.hold], []) : { at = "${c.at}.search.hold", item = item }] },
    )
  ]

  figure_names = toset(flatten([
    for n, c in local.sound_cases : [
      [for entry in lookup(c.step, "run", []) : lookup(entry, "headline", [])],
      [for x in flatten(values(local.written_expects[n])) : [for key in keys(x.item) : substr(key, 4, -1) if can(regex(local.bound_key, key))]],
    ]
  ]))
  # Each figure under the name that was written. `metric` is the plan's name for it.
  named_figures = {
    for name in local.figure_names : name => merge(local.known_figures[replace(name, local.own_metric, "$${1}NAME")], {
      name   = name
      metric = try(local.figures[name].names[0], name)
    })
  }

  # A default name comes from what was written, so that it is the same at every point of a sweep.
  default_load_names = [
    for c in local.sound_cases : [
      for entry in c.written : replace(
        length([for other in c.written : true if other.workload == entry.workload]) > 1 ? "${entry.group}-${entry.workload}" : entry.workload,
        "/\\$\\{_*|\\}/", "",
      )
    ]
  ]

  case_loads = [
    for n, c in local.sound_cases : [
      for i, entry in lookup(c.step, "run", []) : {
        at              = "${c.at}.run[${i}]"
        keys            = keys(entry)
        name            = lookup(entry, "name", local.default_load_names[n][i])
        group           = entry.group
        active          = tonumber(lookup(entry, "active", null))
        active_per_node = tonumber(lookup(entry, "active_per_node", null))
        start           = local.seconds[lookup(entry, "at", "0s")]
        stagger         = local.seconds[lookup(entry, "stagger", "0s")]
        rate            = tonumber(lookup(entry, "rate", 0))
        uses            = entry.workload
        workload        = try(local.workloads[local.workload_texts[n][entry.workload]], null)
        headline        = [for name in lookup(entry, "headline", []) : local.named_figures[name]]
        expect          = local.case_expects[n][i]
      }
    ]
  ]

  case_expects = [
    for written in local.written_expects : {
      for whose, items in written : whose => [
        for x in items : {
          at        = x.at
          keys      = keys(x.item)
          disks     = lookup(x.item, "disks", "")
          direction = lookup(x.item, "direction", "")
          from      = local.seconds[lookup(x.item, "from", "0s")]
          to        = try(local.seconds[x.item.to], null)
          action    = lookup(x.item, "action", "")
          side      = lookup(x.item, "side", "")
          bounds = [
            for key, text in x.item : {
              limit  = substr(key, 0, 3)
              figure = local.named_figures[substr(key, 4, -1)]
              value  = local.named_figures[substr(key, 4, -1)].type == "size" ? local.bytes[text] : try(tonumber(text), local.seconds[text])
            } if can(regex(local.bound_key, key))
          ]
        }
      ]
    }
  ]
}
