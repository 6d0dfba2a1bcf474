# Whether the platform and the operator allow each action, and whether the step undoes it.

locals {
  sound_actions = [for a in local.actions : a if length(local.action_errors) == 0]

  permission_errors = flatten([
    [
      for a in local.sound_actions : [
        for feature in compact([a.deed.by == "platform" ? a.do : "", a.wait_for]) :
        { at = a.at, say = "the platform \"${var.platform.name}\" lacks ${feature}. Run this blueprint on a platform that has it." }
        if !contains(var.platform.features, feature)
      ]
    ],
    [
      for a in local.sound_actions : { at = a.at, say = "${a.do} is carried out by hcilab, which must stay running. Set `wait = true` on the module." }
      if a.deed.by != "guest" && !var.operator.present
    ],
    [
      for a in local.sound_actions :
      { at = a.at, say = "${a.do} affects every VM on a node, this run's or not. If that is safe here, set `allow_node_actions = true` on the module." }
      if length(a.nodes) > 0 && !var.operator.allow_node_actions
    ],
    [
      for a in local.sound_actions : [
        for node in a.nodes : { at = a.at, say = "nothing can switch the power of ${var.nodes[node]}. Add it to the module's `bmcs`." }
        if !contains(var.operator.powered_nodes, var.nodes[node])
      ] if startswith(a.do, "node_power_") && var.operator.allow_node_actions
    ],
    [
      for a in local.sound_actions :
      { at = "${a.at}.hook", say = "no command has the name \"${a.hook}\". Map it in the module's `hooks`.", word = a.hook, among = sort(var.operator.hooks) }
      if a.hook != "" && !contains(var.operator.hooks, a.hook)
    ],
  ])

  # `make generate` writes this from internal/action.
  undone_by = { vm_power_off = "vm_power_on", node_enter_maintenance = "node_exit_maintenance", node_power_off = "node_power_on" }

  # For each action, the place of the one that it follows.
  action_order = { for a in local.sound_actions : "${a.case} ${a.name}" => a.order }
  follows      = [for a in local.sound_actions : a.after == "" ? -1 : local.action_order["${a.case} ${a.after}"]]

  # The actions that undo each one and are sure to come later: by the clock if both have a time, or
  # else because they follow it or something written after it.
  restorers = [
    for a in local.sound_actions : {
      action = a
      later = [
        for b in local.case_actions[a.case] : b
        if b.do == local.undone_by[a.do] && (b.after == "" ? a.after == "" && b.wait > a.wait : local.follows[b.order] >= a.order)
      ]
    } if contains(keys(local.undone_by), a.do)
  ]
  restore_errors = [
    for r in local.restorers : {
      at  = r.action.at
      say = "the step must bring back all that ${r.action.do} takes away. Add a ${local.undone_by[r.action.do]} for the same ${r.action.group == "" ? "nodes" : "VMs"} after it."
    }
    if(
      length(setsubtract(r.action.nodes, flatten(r.later[*].nodes))) > 0 ||
      max(0, [for b in r.later : b.active if b.group == r.action.group]...) < r.action.active
    )
  ]
}
