# Generated from vms.tf and vms_v3.tf by `go test ./modules -update`: DO NOT EDIT. See waves.tf.

resource "nutanix_virtual_machine_v2" "first" {
  for_each = { for key, vm in local.first_vms : key => vm if !local.older }

  name                         = "${local.fleet}-${each.key}"
  description                  = "A benchmark VM of hcilab. Terraform removes it with its experiment."
  num_sockets                  = each.value.cpus
  num_cores_per_socket         = 1
  memory_size_bytes            = each.value.memory_mib * local.mib
  is_memory_overcommit_enabled = !var.reserve_memory
  hardware_clock_timezone      = "UTC"
  power_state                  = "ON"

  cluster {
    ext_id = local.cluster.ext_id
  }

  dynamic "categories" {
    for_each = concat(
      [for node in [each.value.node] : nutanix_category_v2.pin[node].id if !contains(local.unpinned, each.value.group)],
      [for rule in lookup(local.rules_of, each.key, []) : nutanix_category_v2.apart[rule].id],
    )
    content {
      ext_id = categories.value
    }
  }

  # A clone keeps its image's size and container, so it is given neither.
  disks {
    disk_address {
      bus_type = "SCSI"
      index    = 0
    }
    backing_info {
      vm_disk {
        data_source {
          reference {
            image_reference {
              image_ext_id = local.image_id
            }
          }
        }
      }
    }
  }

  dynamic "disks" {
    for_each = each.value.disks
    content {
      disk_address {
        bus_type = "SCSI"
        index    = disks.value.target
      }
      backing_info {
        vm_disk {
          disk_size_bytes = disks.value.size_bytes
          storage_container {
            ext_id = lookup(local.container_ids, coalesce(disks.value.storage, "default"), "")
          }
        }
      }
    }
  }

  boot_config {
    legacy_boot {
      boot_device {
        boot_device_disk {
          disk_address {
            bus_type = "SCSI"
            index    = 0
          }
        }
      }
    }
  }

  nics {
    nic_backing_info {
      virtual_ethernet_nic {
        model        = "VIRTIO"
        is_connected = true # left out, the provider sends false
      }
    }
    nic_network_info {
      virtual_ethernet_nic_network_info {
        nic_type = "NORMAL_NIC"
        subnet {
          ext_id = local.subnet_id
        }
        dynamic "ipv4_config" {
          for_each = local.static && length(local.managed_cidrs) > 0 ? [module.addresses.by_name[each.key].address] : []
          content {
            should_assign_ip = true
            ip_address {
              value = ipv4_config.value
            }
          }
        }
      }
    }
  }

  # The kernel's console, and the agent's log.
  serial_ports {
    index        = 0
    is_connected = true
  }

  guest_customization {
    config {
      cloud_init {
        metadata = base64encode(local.metadata[each.key])
        cloud_init_script {
          user_data {
            value = sensitive(local.applying ? base64encode(local.user_data[each.key]) : "")
          }
        }
      }
    }
  }

  # A VM that starts before its policies exist starts anywhere.
  depends_on = [terraform_data.room, terraform_data.pinned, nutanix_vm_anti_affinity_policy_v2.apart]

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
    # Prism never shows the customization again, adds the config drive, and lists disks in any order,
    # which the provider takes for a change to each. A real change comes as a new fleet. A migration
    # changes the categories.
    ignore_changes       = [guest_customization, cd_roms, categories, disks]
    replace_triggered_by = [terraform_data.fleet]
  }
}

resource "nutanix_virtual_machine" "first" {
  for_each = { for key, vm in local.first_vms : key => vm if local.older }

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

  depends_on = [terraform_data.room]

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
