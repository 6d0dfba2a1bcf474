# What each tool needs of its group's disks.

locals {
  # The role that is meant where none is named.
  default_roles = { for group, names in local.role_names : group => length(names) == 1 ? names[0] : "data" }
  default_role_keys = {
    for group, role in local.default_roles : group => {
      pgbench = { data_disks = role, wal_disks = contains(local.role_names[group], "wal") ? "wal" : "" }
      verify  = { disks = role }
    }
  }

  pgbench_entries = [for e in local.entries : e if e.tool == "pgbench"]

  workload_errors = flatten([
    [
      for e in local.pgbench_entries : [
        for key, role in e.roles :
        { at = "workloads.${e.uses}.${key}", say = "the group ${e.group} has no disk role \"${role}\".", word = role, among = local.role_names[e.group] }
        if !contains(local.role_names[e.group], role) && (role != "" || key == "data_disks")
      ]
    ],
    [
      for e in local.pgbench_entries : { at = e.at, say = "pgbench has no end of its own. Give the step a `duration`." }
      if e.end == 0
    ],
    [
      for e in local.pgbench_entries : [
        for role in setintersection(values(e.roles), local.role_names[e.group]) : {
          at  = var.roles[e.group][role].at
          say = "PostgreSQL needs one filesystem here. Give the role a `filesystem`, and a `raid` if it has several disks."
        } if local.case_volumes[e.case][e.group][role] > 1 || local.cases[e.case].layouts[e.group][role].filesystem == "none"
      ]
    ],
    [
      for e in local.entries : { at = e.at, say = "${e.tool} needs a data disk, and the group ${e.group} has none. Give it `disks`." }
      if contains(["fio", "vdbench"], e.tool) && contains(local.diskless, e.group)
    ],
  ])
}
