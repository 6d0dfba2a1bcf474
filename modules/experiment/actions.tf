# What each action acts on, and whether that makes sense.

locals {
  # By whom each is done, the keys that it takes besides the timing, and its default timeout in minutes.
  deeds = {
    vm_power_off           = { by = "platform", takes = ["group", "active", "wait_for"], minutes = 5 }
    vm_power_on            = { by = "platform", takes = ["group", "active", "wait_for"], minutes = 20 }
    vm_migrate             = { by = "platform", takes = ["group", "active", "wait_for", "to"], minutes = 30 }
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
    for i, link in local.scheduled_links : {
      order    = i
      case     = link.case
      at       = link.at
      name     = link.name
      do       = link.written.do
      deed     = local.deeds[link.written.do]
      keys     = keys(link.written)
      after    = link.after
      wait     = link.wait
      wait_for = lookup(link.written, "wait_for", "")
      timeout  = try(local.seconds[link.written.timeout], 60 * (local.deeds[link.written.do].minutes + (can(link.written.wait_for) ? local.cluster_ready_wait : 0)))
      group    = lookup(link.written, "group", "")
      active   = tonumber(try(link.written.active, local.vm_counts[link.written.group], 0))
      nodes    = [for node in link.nodes : node if startswith(link.written.do, "node_")]
      to       = [for key in ["to"] : tonumber(link.written[key]) if can(link.written[key])]
      disks    = contains(local.deeds[link.written.do].takes, "disks") ? try(link.written.disks, local.default_roles[link.written.group], "") : ""
      member   = tonumber(lookup(link.written, "member", 0))
      hook     = lookup(link.written, "hook", "")
    }
  ]
  disk_actions = [
    for a in local.actions : merge(a, {
      count      = local.roles[a.group][a.disks].count
      raid       = try(local.case_layouts[a.case][a.group][a.disks].raid, "none")
      filesystem = try(local.case_layouts[a.case][a.group][a.disks].filesystem, "none")
    }) if can(local.roles[a.group][a.disks])
  ]
  fragile_raids = ["none", "raid0", "btrfs-raid0"]

  action_errors = flatten([
    [
      for k, names in local.earlier_names :
      { at = "${local.chains[k].at}.after", say = "no action before it in this step is named \"${local.chains[k].after}\".", word = local.chains[k].after, among = keys(names) }
      if local.chains[k].after != "" && !can(names[local.chains[k].after])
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
          for node in concat(a.nodes, a.to) :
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
        say = "${a.name} is due at ${a.wait}s, and the step ends at ${local.case_steps[a.case].warmup + local.case_steps[a.case].duration}s. Make it earlier, or lengthen `duration`."
      } if a.after == "" && local.case_steps[a.case].duration > 0 && a.wait >= local.case_steps[a.case].warmup + local.case_steps[a.case].duration
    ],
    [
      for a in local.actions : { at = "${a.at}.group", say = "there is no group \"${a.group}\".", word = a.group, among = keys(local.groups) }
      if a.group != "" && !can(local.vm_counts[a.group])
    ],
    [
      for a in local.actions : { at = "${a.at}.active", say = "asks for ${a.active} VMs, and the group ${a.group} has ${local.vm_counts[a.group]}. Lower it." }
      if try(a.active > local.vm_counts[a.group], false)
    ],
    [for a in local.actions : { at = a.at, say = "a VM cannot migrate with only one node. Add a node." } if a.do == "vm_migrate" && length(var.nodes) < 2],
    [
      for a in local.actions : { at = a.at, say = "puts every node in maintenance at once, which leaves the VMs nowhere. Give `nodes` or `each_node`." }
      if a.do == "node_enter_maintenance" && length(a.nodes) >= length(var.nodes)
    ],
    [
      for a in local.actions :
      { at = "${a.at}.disks", say = "the group ${a.group} has no disk role \"${a.disks}\".", word = a.disks, among = keys(local.roles[a.group]) }
      if contains(a.deed.takes, "disks") && can(local.roles[a.group]) && !can(local.roles[a.group][a.disks])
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

  plan_actions = {
    for a in local.actions : a.case => merge(
      {
        for key, value in {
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
          disks     = a.disks
          member    = a.member
          hook      = a.hook
        } : key => value if !contains(local.nothing, value)
      },
      { for node in a.to : "to" => node },
    )...
  }

  affected_nodes = toset(flatten(local.actions[*].nodes))
  emptied_nodes  = toset(flatten([for a in local.actions : a.nodes if a.do == "node_enter_maintenance"]))
  migrated       = toset([for a in local.actions : a.group if a.do == "vm_migrate"])
  mobile_groups = [
    for name, group in local.groups : name
    if contains(local.migrated, name) || anytrue([for node in group.nodes : contains(local.emptied_nodes, node)])
  ]
}
