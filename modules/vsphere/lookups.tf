# The provider fails the plan when a name matches nothing, or several things.

locals {
  parent_folder = var.folder == null ? "" : trim(var.folder, "/")
  host_ids      = { for node, host in data.vsphere_host.this : node => host.id }

  # The plan reports a class that storage does not map; until then it counts as the default.
  datastore_ids = { for class in local.classes_in_use : class => data.vsphere_datastore.this[contains(keys(var.storage), class) ? class : "default"].id }

  classes_in_use = toset(concat(["default"], flatten([
    for vm in local.vms : [for disk in vm.disks : coalesce(disk.storage, "default")]
  ])))
}

data "vsphere_datacenter" "this" {
  name = local.datacenter
}

data "vsphere_compute_cluster" "this" {
  name          = var.cluster
  datacenter_id = data.vsphere_datacenter.this.id
}

data "vsphere_host" "this" {
  for_each = toset(local.nodes)

  name          = each.key
  datacenter_id = data.vsphere_datacenter.this.id

  lifecycle {
    postcondition {
      condition     = self.resource_pool_id == data.vsphere_compute_cluster.this.resource_pool_id
      error_message = "The host \"${each.key}\" is not in the cluster \"${var.cluster}\". Take it out of nodes, or name its cluster."
    }
  }
}

data "vsphere_network" "this" {
  name          = var.network
  datacenter_id = data.vsphere_datacenter.this.id
}

data "vsphere_datastore" "this" {
  for_each = { for class, name in var.storage : class => name if contains(local.classes_in_use, class) }

  name          = each.value
  datacenter_id = data.vsphere_datacenter.this.id
}

data "vsphere_storage_policy" "this" {
  for_each = { for class, name in var.storage_policies : class => name if contains(local.classes_in_use, class) }

  name = each.value
}

data "vsphere_folder" "parent" {
  count = local.parent_folder == "" ? 0 : 1

  path = "/${trim(local.datacenter, "/")}/vm/${local.parent_folder}"

  depends_on = [data.vsphere_datacenter.this]
}
