# The VMs of a large fleet that a cluster platform makes first, to see that they reach the store before it makes the rest.

locals {
  most_in_one_wave = 16
  most_made_first  = 8

  # Each group's first VM on each of its nodes, in the plan's order. So the plan's first VM, which stores the plan, leads.
  first_on_node = flatten([for name, group in local.place.groups : [for i, node in group.nodes : { name = "${name}-${i}", node = node }]])
  new_first_wave = [
    for rank, node in distinct(local.first_on_node[*].node) : [for vm in local.first_on_node : vm.name if vm.node == node][0]
    if rank < local.most_made_first && length(local.vms) > local.most_in_one_wave && var.operator.present
  ]

  # A wave is a resource, so a standing fleet keeps the waves that it was made in. Unlike the output, the input is known to a plan.
  first_wave = try(terraform_data.fleet.input.first_wave, [])
}
