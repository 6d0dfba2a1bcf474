# Each load's tool and its settings.

locals {
  # A path as the plan's files are keyed: without "./" or doubled slashes.
  path_clutter = "/(^|/)(\\./|/)*\\./|(/)/+/"

  # The role that is meant where none is named.
  default_roles = { for group, roles in local.roles : group => length(roles) == 1 ? keys(roles)[0] : "data" }

  pgbench_entries = [for e in local.entries : e if e.workload.tool == "pgbench"]
  database_roles = {
    for e in local.pgbench_entries : e.id => {
      data_disks = lookup(e.workload, "data_disks", local.default_roles[e.group])
      wal_disks  = lookup(e.workload, "wal_disks", can(local.roles[e.group].wal) ? "wal" : "")
    }
  }

  plan_workloads = {
    for e in local.entries : e.id => {
      for key, value in merge(e.workload, try(local.database_roles[e.id], local.verify_settings[e.id], {}), {
        name        = e.uses
        file        = replace(lookup(e.workload, "file", ""), local.path_clutter, "$${1}$${3}")
        scripts     = [for script in lookup(e.workload, "scripts", []) : replace(script, local.path_clutter, "$${1}$${3}")]
        prepare     = lookup(e.workload, "prepare", "false") == "true"
        sda_is_data = lookup(e.workload, "sda_is_data", "false") == "true"
        scale       = tonumber(lookup(e.workload, "scale", 0))
        clients     = tonumber(lookup(e.workload, "clients", 0))
        threads     = tonumber(lookup(e.workload, "threads", 0))
      }) : key => value if !contains(local.nothing, value)
    }
  }

  workload_errors = flatten([
    [
      for e in local.pgbench_entries : [
        for key, role in local.database_roles[e.id] :
        { at = "workloads.${e.uses}.${key}", say = "the group ${e.group} has no disk role \"${role}\".", word = role, among = keys(local.roles[e.group]) }
        if !can(local.roles[e.group][role]) && (role != "" || key == "data_disks")
      ]
    ],
    [
      for e in local.pgbench_entries : { at = e.at, say = "pgbench has no end of its own. Give the step a `duration`." }
      if e.end == 0
    ],
    [
      for e in local.pgbench_entries : [
        for role in setintersection(values(local.database_roles[e.id]), keys(local.roles[e.group])) : {
          at  = local.roles[e.group][role].at
          say = "PostgreSQL needs one filesystem here. Give the role a `filesystem`, and a `raid` if it has several disks."
        } if local.case_volumes[e.case][e.group][role] > 1 || !can(local.case_layouts[e.case][e.group][role].filesystem)
      ]
    ],
    [
      for e in local.entries : { at = e.at, say = "${e.workload.tool} needs a data disk, and the group ${e.group} has none. Give it `disks`." }
      if contains(["fio", "vdbench"], e.workload.tool) && local.disk_counts[e.group] == 0
    ],
  ])
}
