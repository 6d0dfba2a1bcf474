# Generated from vms.tf by `go test ./modules -update`: DO NOT EDIT. See waves.tf.

resource "vsphere_virtual_machine" "first" {
  for_each = local.first_vms

  name       = "${local.fleet_name}-${each.key}"
  annotation = "hcilab fleet ${module.experiment.fleet_id}"
  folder     = vsphere_folder.fleet.path

  # Notes which fleet the VM was made for.
  replace_trigger = terraform_data.fleet.id

  resource_pool_id  = data.vsphere_compute_cluster.this.resource_pool_id
  host_system_id    = contains(local.placed_by_hcilab, each.key) ? null : local.host_ids[each.value.node]
  datastore_id      = local.datastore_ids["default"]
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
      datastore_id      = local.datastore_ids[disk.value.class]
      storage_policy_id = lookup(local.policy_ids, disk.value.class, null)
    }
  }

  depends_on = [terraform_data.image_check, terraform_data.space]

  lifecycle {
    # A VM is made once and never edited. The provider would reboot it for new guestinfo, migrate it
    # back in the middle of a run, and fail over a disk whose format the datastore chose for itself.
    ignore_changes       = all
    replace_triggered_by = [terraform_data.fleet]

    postcondition {
      condition     = self.replace_trigger == terraform_data.fleet.id
      error_message = "${each.key} is left over from an earlier fleet. Run `terraform destroy`, and apply again."
    }

    postcondition {
      condition     = self.num_cpus == each.value.cpus && self.memory == each.value.memory_mib
      error_message = "${each.key} has ${self.num_cpus} vCPUs and ${self.memory} MiB of memory, and the plan gives it ${each.value.cpus} and ${each.value.memory_mib}. Undo the change in vCenter, or run `terraform destroy` and apply again."
    }

    postcondition {
      condition = length(setsubtract(local.planned_disks[each.key], flatten([
        for disk in self.disk : [
          "${disk.label}/${disk.size}/${disk.datastore_id}",
          "${disk.label}/${disk.size}/${disk.datastore_id}/${disk.storage_policy_id == null ? "" : disk.storage_policy_id}",
        ]
      ]))) == 0
      error_message = join("\n", concat(
        ["${each.key} has data disks that are not as planned, so its figures would be of other storage."],
        ["Planned (disk/GiB/datastore/policy): ${join(", ", local.planned_disks[each.key])}"],
        ["Found: ${join(", ", [for disk in self.disk : join("/", compact([disk.label, disk.size, disk.datastore_id, disk.storage_policy_id])) if disk.label != "boot"])}"],
        ["If DRS started the VM on another host, the provider moved its disks to the default datastore: apply with wait = true and drs_rules = true, or set DRS to manual. Otherwise they were changed in vCenter, by hand or by Storage DRS. Run `terraform destroy` first."],
      ))
    }
  }
}
