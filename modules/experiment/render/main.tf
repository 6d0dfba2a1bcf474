# The plan that internal/plan reads, as far as the blueprint, its params and the nodes decide it.
#
# A key is left out while it is empty, or adding one to the format would give every fleet a new id.

locals {
  # As JSON, since empty values of different types are not equal. For some keys, zero says something.
  nothing     = ["null", "0", "\"\"", "[]", "{}"]
  zero_counts = ["min", "max", "to"]

  cases = flatten(var.schedule.batches)

  # Raw disks have no entry, and no mount options.
  layouts = [
    for c in local.cases : {
      for group, roles in c.layouts : group => {
        for role, layout in roles : role => {
          for key, value in layout : key => value
          if value != "none" && value != "" && (key != "mount_options" || layout.filesystem != "none")
        } if layout.filesystem != "none" || layout.raid != "none"
      }
    }
  ]

  workloads = [
    for c in local.cases : [
      for w in c.run[*].workload : merge(
        { name = w.name, tool = w.tool, file = w.file, scripts = w.scripts, settings = w.settings },
        { for flag in w.flags : flag => true }, w.numbers, w.texts,
      )
    ]
  ]
  loads = [
    for n, c in local.cases : [
      for i, load in c.run : merge(load, {
        workload = { for key, value in local.workloads[n][i] : key => value if !contains(local.nothing, jsonencode(value)) }
        expect = [
          for x in load.expect :
          { for key, value in x : key => value if contains(local.zero_counts, key) ? value != null : !contains(local.nothing, jsonencode(value)) }
        ]
      })
    ]
  ]

  prefills = [
    for c in local.cases : merge([
      for fill in [c.prefill] : { for key, value in fill : key => value if !contains(local.nothing, jsonencode(value)) } if length(fill.groups) > 0
    ]...)
  ]

  searches = [
    for c in local.cases : merge([
      for search in c.search : merge(search, {
        hold = [for x in search.hold : { for key, value in x : key => value if value != null && value != "" }]
      })
    ]...)
  ]

  full_steps = [
    for n, c in local.cases : merge(c, {
      layouts = { for group, roles in local.layouts[n] : group => roles if length(roles) > 0 }
      prefill = local.prefills[n]
      search  = local.searches[n]
      run     = [for load in local.loads[n] : { for key, value in load : key => value if !contains(local.nothing, jsonencode(value)) }]
      actions = [
        for a in c.actions :
        { for key, value in a : key => value if contains(local.zero_counts, key) ? value != null : !contains(local.nothing, jsonencode(value)) }
      ]
    })
  ]
  case_steps = [for step in local.full_steps : { for key, value in step : key => value if !contains(local.nothing, jsonencode(value)) }]
  steps      = [for turn in var.schedule.order : merge(local.case_steps[turn.case], { for key in ["repeat", "trial"] : key => turn[key] if turn[key] > 0 })]

  # Steps that were refused bring no files, which might only add an error about their size.
  files      = { for path, text in var.files : path => text if length(var.schedule.order) > 0 }
  file_sizes = [for path, text in local.files : format("%012d%s", length(base64gzip(text)), path)]

  essentials = {
    format      = 1
    name        = var.blueprint.name
    description = var.blueprint.description
    blueprint   = var.blueprint.text
    params      = var.blueprint.params
    files       = local.files
    nodes       = var.nodes
    steps       = local.steps
    groups = {
      for name, group in var.groups : name => merge(group, { for _ in [1] : "unpinned" => true if contains(var.unpinned, name) }, {
        disks = [for disk in group.disks : { for key, value in disk : key => value if value != null }]
      })
    }
  }
  additions = { for key, value in { accept = var.blueprint.accept } : key => value if length(value) > 0 }
}
