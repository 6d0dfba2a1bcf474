# DRS rules. Every name starts with the fleet's, so experiments can share a cluster.

locals {
  # A rule would block a migration or a maintenance that the blueprint asks for, or have DRS undo it. It would also keep HA
  # from restarting a VM elsewhere.
  mobile_groups = setunion(module.experiment.actions.mobile_groups, module.experiment.unpinned_groups)

  groups       = { for name, group in module.experiment.groups : name => group if var.drs_rules && !contains(local.mobile_groups, name) }
  vms_by_node  = { for key, vm in local.vms : vm.node => key... if contains(keys(local.groups), vm.group) }
  vms_by_group = { for key, vm in local.vms : vm.group => key... }

  # An anti-affinity rule separates all of its VMs from each other, which suits only a group that names itself.
  spread_groups = toset([for name, group in local.groups : name if contains(group.anti_affinity, name) && length(local.vms_by_group[name]) > 1])

  # Two groups are kept apart by barring one from the other's hosts.
  avoided_nodes = {
    for name, group in local.groups : name => distinct([for vm in local.vms : vm.node if vm.group != name && contains(group.anti_affinity, vm.group)])
    if length(setsubtract(group.anti_affinity, [name])) > 0
  }
}

resource "vsphere_compute_cluster_host_group" "pin" {
  for_each = local.vms_by_node

  compute_cluster_id = data.vsphere_compute_cluster.this.id
  name               = "${local.fleet_name}-node${index(local.nodes, each.key)}-host"
  host_system_ids    = [local.host_ids[each.key]]

  depends_on = [terraform_data.fleet]
}

resource "vsphere_compute_cluster_vm_group" "pin" {
  for_each = local.vms_by_node

  compute_cluster_id  = data.vsphere_compute_cluster.this.id
  name                = "${local.fleet_name}-node${index(local.nodes, each.key)}-vms"
  virtual_machine_ids = [for key in each.value : local.made[key].id]
}

resource "vsphere_compute_cluster_vm_host_rule" "pin" {
  for_each = local.vms_by_node

  compute_cluster_id       = data.vsphere_compute_cluster.this.id
  name                     = "${local.fleet_name}-node${index(local.nodes, each.key)}"
  vm_group_name            = vsphere_compute_cluster_vm_group.pin[each.key].name
  affinity_host_group_name = vsphere_compute_cluster_host_group.pin[each.key].name
  mandatory                = true

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}

resource "vsphere_compute_cluster_host_group" "avoid" {
  for_each = local.avoided_nodes

  compute_cluster_id = data.vsphere_compute_cluster.this.id
  name               = "${local.fleet_name}-avoid-${each.key}-hosts"
  host_system_ids    = [for node in each.value : local.host_ids[node]]

  depends_on = [terraform_data.fleet]
}

resource "vsphere_compute_cluster_vm_group" "avoid" {
  for_each = local.avoided_nodes

  compute_cluster_id  = data.vsphere_compute_cluster.this.id
  name                = "${local.fleet_name}-avoid-${each.key}-vms"
  virtual_machine_ids = [for key in local.vms_by_group[each.key] : local.made[key].id]
}

resource "vsphere_compute_cluster_vm_host_rule" "avoid" {
  for_each = local.avoided_nodes

  compute_cluster_id            = data.vsphere_compute_cluster.this.id
  name                          = "${local.fleet_name}-avoid-${each.key}"
  vm_group_name                 = vsphere_compute_cluster_vm_group.avoid[each.key].name
  anti_affinity_host_group_name = vsphere_compute_cluster_host_group.avoid[each.key].name
  mandatory                     = true

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}

resource "vsphere_compute_cluster_vm_anti_affinity_rule" "spread" {
  for_each = local.spread_groups

  compute_cluster_id  = data.vsphere_compute_cluster.this.id
  name                = "${local.fleet_name}-spread-${each.key}"
  virtual_machine_ids = [for key in local.vms_by_group[each.key] : local.made[key].id]
  mandatory           = true

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}

# DRS leaves the VMs without rules where they are, so that only hcilab and HA move them.
resource "vsphere_drs_vm_override" "mobile" {
  for_each = toset([for key, vm in local.vms : key if var.drs_rules && contains(local.mobile_groups, vm.group)])

  compute_cluster_id = data.vsphere_compute_cluster.this.id
  virtual_machine_id = local.made[each.key].id
  drs_enabled        = false
}
