# What each action acts on, and whether that makes sense.

locals {
  # By whom each is done, the keys that it takes besides the timing, and its default timeout in minutes.
  # `make generate` writes it from internal/action.
  deeds = {
    vm_power_off           = { by = "platform", takes = ["group", "active", "wait_for"], minutes = 5 }
    vm_power_on            = { by = "platform", takes = ["group", "active", "wait_for"], minutes = 20 }
    vm_migrate             = { by = "platform", takes = ["group", "active", "to", "wait_for"], minutes = 30 }
    vm_snapshot            = { by = "platform", takes = ["group", "active", "wait_for"], minutes = 20 }
    node_enter_maintenance = { by = "platform", takes = ["nodes", "wait_for"], minutes = 60 }
    node_exit_maintenance  = { by = "platform", takes = ["nodes", "wait_for"], minutes = 30 }
    node_power_off         = { by = "platform", takes = ["nodes", "wait_for"], minutes = 5 }
    node_power_on          = { by = "platform", takes = ["nodes", "wait_for"], minutes = 20 }
    hook                   = { by = "operator", takes = ["hook", "wait_for"], minutes = 60 }
    member_fail            = { by = "guest", takes = ["group", "active", "disks", "member"], minutes = 5 }
    member_replace         = { by = "guest", takes = ["group", "active", "disks", "member"], minutes = 720 }
    scrub                  = { by = "guest", takes = ["group", "active", "disks"], minutes = 720 }
    drop_caches            = { by = "guest", takes = ["group", "active"], minutes = 5 }
  }
  target_keys        = toset(flatten(values(local.deeds)[*].takes))
  cluster_ready_wait = 40 # minutes more, by default, for an action with wait_for

  actions = [
    for i, link in local.scheduled_links : merge(link, {
      order   = i
      deed    = local.deeds[link.do]
      timeout = coalesce(link.timeout, 60 * (local.deeds[link.do].minutes + (link.wait_for == "" ? 0 : local.cluster_ready_wait)))
      active  = coalesce(link.active, lookup(local.vm_counts, link.group, 0))
      nodes   = [for node in link.nodes : node if startswith(link.do, "node_")]
      disks = (
        !contains(local.deeds[link.do].takes, "disks") ? "" :
        link.disks == null ? lookup(local.default_roles, link.group, "") : link.disks
      )
    })
  ]
  vm_counts = { for name, group in var.groups : name => group.count }

  actions_by_case = merge({ for n, _ in local.cases : n => [] }, { for a in local.actions : a.case => a... })
  case_actions    = [for n, _ in local.cases : local.actions_by_case[n]]

  group_actions = [for a in local.actions : a if contains(local.group_names, a.group)]
  disk_actions = [
    for a in local.group_actions : merge(a, local.cases[a.case].layouts[a.group][a.disks], { count = var.roles[a.group][a.disks].count })
    if contains(local.role_names[a.group], a.disks)
  ]
  fragile_raids = ["none", "raid0", "btrfs-raid0"]

  action_errors = flatten([
    [
      for k, names in local.earlier_names :
      { at = "${local.chains[k].at}.after", say = "no action before it in this step is named \"${local.chains[k].after}\".", word = local.chains[k].after, among = keys(names) }
      if local.chains[k].after != "" && !contains(keys(names), local.chains[k].after)
    ],
    [
      for uses in { for a in local.actions : "${a.case} ${a.name}" => a... } :
      { at = uses[1].at, say = "another action of this step is also named \"${uses[1].name}\". Give each a `name` of its own." } if length(uses) > 1
    ],
    [
      for a in local.actions : [
        [
          for key in setsubtract(setintersection(a.keys, local.target_keys), a.deed.takes) :
          { at = "${a.at}.${key}", say = "means nothing to ${a.do}. Remove it." }
        ],
        [for key in setintersection(a.deed.takes, ["group", "hook"]) : { at = "${a.at}.${key}", say = "is missing, and ${a.do} needs it. Add it." } if a[key] == ""],
        [
          for node in concat(a.nodes, a.to == null ? [] : [a.to]) :
          { at = a.at, say = "there is no node ${node}: the nodes input lists ${length(var.nodes)}, counted from 0. Add nodes, or use a lower index." }
          if node >= length(var.nodes)
        ],
      ]
    ],
    [for a in local.actions : { at = "${a.at}.nodes", say = "lists a node twice. List each once." } if length(toset(a.nodes)) < length(a.nodes)],
    [for a in local.actions : { at = "${a.at}.timeout", say = "must be 1s or more." } if a.timeout < 1],
    [
      for a in local.actions : {
        at  = a.at
        say = "${a.name} is due at ${a.wait}s, and the step ends at ${local.cases[a.case].warmup + local.cases[a.case].duration}s. Make it earlier, or lengthen `duration`."
      } if a.after == "" && local.cases[a.case].duration > 0 && a.wait >= local.cases[a.case].warmup + local.cases[a.case].duration
    ],
    [
      for a in local.actions : { at = "${a.at}.group", say = "there is no group \"${a.group}\".", word = a.group, among = local.group_names }
      if a.group != "" && !contains(local.group_names, a.group)
    ],
    [
      for a in local.group_actions : { at = "${a.at}.active", say = "asks for ${a.active} VMs, and the group ${a.group} has ${local.vm_counts[a.group]}. Lower it." }
      if a.active > local.vm_counts[a.group]
    ],
    [for a in local.actions : { at = a.at, say = "a VM cannot migrate with only one node. Add a node." } if a.do == "vm_migrate" && length(var.nodes) < 2],
    [
      for a in local.actions : { at = a.at, say = "puts every node in maintenance at once, which leaves the VMs nowhere. Give `nodes` or `each_node`." }
      if a.do == "node_enter_maintenance" && length(a.nodes) >= length(var.nodes)
    ],
    [
      for a in local.group_actions :
      { at = "${a.at}.disks", say = "the group ${a.group} has no disk role \"${a.disks}\".", word = a.disks, among = local.role_names[a.group] }
      if contains(a.deed.takes, "disks") && !contains(local.role_names[a.group], a.disks)
    ],
    [
      for a in local.disk_actions : { at = a.at, say = "${a.do} needs a RAID with redundancy, and the role ${a.disks} has ${a.raid}. Set its `raid`." }
      if contains(local.fragile_raids, a.raid) && !(a.do == "scrub" && contains(["btrfs", "zfs"], a.filesystem))
    ],
    [
      for a in local.disk_actions : { at = "${a.at}.member", say = "there is no disk ${a.member}: the role ${a.disks} has ${a.count}, counted from 0. Lower it." }
      if a.member >= a.count
    ],
  ])

  plan_actions = [
    for actions in local.case_actions : [
      for a in actions : {
        name      = a.name
        do        = a.do
        at_s      = a.after == "" ? a.wait : 0
        after     = a.after
        delay_s   = a.after == "" ? 0 : a.wait
        wait_for  = a.wait_for
        timeout_s = a.timeout
        group     = a.group
        active    = a.active
        nodes     = a.nodes
        to        = a.to
        disks     = a.disks
        member    = a.member
        hook      = a.hook
      }
    ]
  ]

  affected_nodes = toset(flatten(local.actions[*].nodes))
  emptied_nodes  = toset(flatten([for a in local.actions : a.nodes if a.do == "node_enter_maintenance"]))
  migrated       = toset([for a in local.actions : a.group if a.do == "vm_migrate"])
  mobile_groups = [
    for name, group in var.groups : name
    if contains(local.migrated, name) || anytrue([for node in group.nodes : contains(local.emptied_nodes, node)])
  ]
}
