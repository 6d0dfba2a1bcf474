# DRS rules. Every name starts with the fleet's, so experiments can share a cluster.

locals {
  groups       = { for name, group in module.experiment.groups : name => group if var.drs_rules }
  vms_by_node  = { for key, vm in local.vms : vm.node => key... if var.drs_rules }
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
  name               = "${local.fleet_name}-node${index(var.nodes, each.key)}-host"
  host_system_ids    = [data.vsphere_host.this[each.key].id]

  depends_on = [terraform_data.fleet]
}

resource "vsphere_compute_cluster_vm_group" "pin" {
  for_each = local.vms_by_node

  compute_cluster_id  = data.vsphere_compute_cluster.this.id
  name                = "${local.fleet_name}-node${index(var.nodes, each.key)}-vms"
  virtual_machine_ids = [for key in each.value : vsphere_virtual_machine.this[key].id]
}

resource "vsphere_compute_cluster_vm_host_rule" "pin" {
  for_each = local.vms_by_node

  compute_cluster_id       = data.vsphere_compute_cluster.this.id
  name                     = "${local.fleet_name}-node${index(var.nodes, each.key)}"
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
  host_system_ids    = [for node in each.value : data.vsphere_host.this[node].id]

  depends_on = [terraform_data.fleet]
}

resource "vsphere_compute_cluster_vm_group" "avoid" {
  for_each = local.avoided_nodes

  compute_cluster_id  = data.vsphere_compute_cluster.this.id
  name                = "${local.fleet_name}-avoid-${each.key}-vms"
  virtual_machine_ids = [for key in local.vms_by_group[each.key] : vsphere_virtual_machine.this[key].id]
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
  virtual_machine_ids = [for key in local.vms_by_group[each.key] : vsphere_virtual_machine.this[key].id]
  mandatory           = true

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}
