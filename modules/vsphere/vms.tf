locals {
  scsi_types = { paravirtual = "pvscsi", lsi = "lsilogic-sas" }

  # The provider numbers disks across controllers, 15 to each, leaving out target 7.
  # Its state sorts them by that number, and so do these keys.
  data_disks = {
    for key, vm in local.vms : key => {
      for disk in vm.disks : format("%02d", disk.bus * 15 + (disk.target > 7 ? disk.target - 1 : disk.target)) => {
        label = "${disk.role}-${disk.index}"
        size  = disk.size_bytes / pow(1024, 3)
        class = coalesce(disk.storage, "default")
      }
    }
  }

  policy_ids = { for class, policy in data.vsphere_storage_policy.this : class => policy.id }
}

resource "vsphere_virtual_machine" "this" {
  for_each = local.vms

  name       = "${local.fleet_name}-${each.key}"
  annotation = "hcilab fleet ${module.experiment.fleet_id}"
  folder     = vsphere_folder.fleet.path

  # New guestinfo alone would only reboot the VM, old disks and all.
  replace_trigger = terraform_data.fleet.id

  resource_pool_id  = data.vsphere_compute_cluster.this.resource_pool_id
  host_system_id    = local.host_ids[each.value.node]
  datastore_id      = data.vsphere_datastore.this["default"].id
  storage_policy_id = lookup(local.policy_ids, "default", null)

  guest_id = local.guest_id
  firmware = local.firmware

  num_cpus             = each.value.cpus
  num_cores_per_socket = each.value.cpus

  memory                           = each.value.memory_mib
  memory_reservation               = var.reserve_memory ? each.value.memory_mib : 0
  memory_reservation_locked_to_max = var.reserve_memory

  scsi_type             = local.scsi_types[each.value.controller]
  scsi_controller_count = max(0, each.value.disks[*].bus...) + 1

  # The agent keeps to the store's clock, and a stepped guest clock would look like a stall.
  sync_time_with_host = false

  # The fleet meets in the bucket, so nothing waits for an address.
  wait_for_guest_net_timeout = 0

  extra_config = {
    "guestinfo.metadata"          = base64encode(local.metadata[each.key])
    "guestinfo.metadata.encoding" = "base64"
    "guestinfo.userdata"          = base64encode(module.experiment.user_data)
    "guestinfo.userdata.encoding" = "base64"
  }

  # No customize block: guest customization would race with cloud-init.
  clone {
    template_uuid = local.image_id
    linked_clone  = var.linked_clones
  }

  network_interface {
    network_id   = data.vsphere_network.this.id
    adapter_type = "vmxnet3"
    ovf_mapping  = local.upload ? "VM Network" : null # the network's name inside the OVA
  }

  disk {
    label             = "boot"
    unit_number       = 0
    size              = local.boot_disk.size
    thin_provisioned  = local.boot_disk.thin
    eagerly_scrub     = local.boot_disk.eager
    storage_policy_id = lookup(local.policy_ids, "default", null)
  }

  dynamic "disk" {
    for_each = local.data_disks[each.key]

    content {
      label             = disk.value.label
      unit_number       = tonumber(disk.key)
      size              = disk.value.size
      thin_provisioned  = var.disk_provisioning == "thin"
      eagerly_scrub     = var.disk_provisioning == "eager"
      datastore_id      = data.vsphere_datastore.this[disk.value.class].id
      storage_policy_id = lookup(local.policy_ids, disk.value.class, null)
    }
  }

  lifecycle {
    # Otherwise an apply would migrate a moved VM back, in the middle of a run. The check "placement" reports it.
    ignore_changes = [host_system_id]
  }
}
