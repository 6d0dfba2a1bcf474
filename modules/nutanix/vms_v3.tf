# The VMs of vms.tf on a Prism Central before 7.5, where the provider has only the v3 API. None of them is pinned.

# `make generate` copies this to first_wave.tf.
resource "nutanix_virtual_machine" "vm" {
  for_each = { for key, vm in local.later_vms : key => vm if local.older }

  name                    = "${local.fleet}-${each.key}"
  description             = "A benchmark VM of hcilab. Terraform removes it with its experiment."
  cluster_uuid            = local.cluster.ext_id
  num_sockets             = each.value.cpus
  num_vcpus_per_socket    = 1
  memory_size_mib         = each.value.memory_mib
  hardware_clock_timezone = "UTC"

  boot_type                = "LEGACY"
  boot_device_disk_address = { adapter_type = "SCSI", device_index = 0 }

  disk_list {
    data_source_reference = { kind = "image", uuid = local.image_id }
    device_properties {
      device_type  = "DISK"
      disk_address = { adapter_type = "SCSI", device_index = 0 }
    }
  }

  dynamic "disk_list" {
    for_each = each.value.disks
    content {
      disk_size_bytes = disk_list.value.size_bytes
      device_properties {
        device_type  = "DISK"
        disk_address = { adapter_type = "SCSI", device_index = disk_list.value.target }
      }
      storage_config {
        storage_container_reference {
          uuid = lookup(local.container_ids, coalesce(disk_list.value.storage, "default"), "")
        }
      }
    }
  }

  nic_list {
    subnet_uuid = local.subnet_id
    model       = "VIRTIO"
    dynamic "ip_endpoint_list" {
      for_each = local.static && length(local.managed_cidrs) > 0 ? [module.addresses.by_name[each.key].address] : []
      content {
        ip = ip_endpoint_list.value
      }
    }
  }

  serial_port_list {
    index        = 0
    is_connected = true
  }

  guest_customization_cloud_init_meta_data = base64encode(local.metadata[each.key])
  guest_customization_cloud_init_user_data = sensitive(local.applying ? base64encode(local.user_data[each.key]) : "")

  depends_on = [terraform_data.room, module.arrival]

  # See pace.tf.
  provisioner "local-exec" {
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "vms ${local.many_vms ? 1 : 0}"
  }

  provisioner "local-exec" {
    when        = destroy
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "vms 2"
  }

  lifecycle {
    ignore_changes       = all
    replace_triggered_by = [terraform_data.fleet]
  }
}
