locals {
  mib = 1024 * 1024
}

# `make generate` copies this to first_wave.tf.
resource "nutanix_virtual_machine_v2" "vm" {
  for_each = { for key, vm in local.later_vms : key => vm if !local.older }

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
  depends_on = [terraform_data.room, terraform_data.pinned, nutanix_vm_anti_affinity_policy_v2.apart, module.arrival]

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

locals {
  # A VM that is off has no host. One that is not pinned starts where Prism likes, and hcilab moves it.
  misplaced = [
    for key, vm in local.made : "${vm.name} is not on ${module.experiment.vms[key].node}"
    if !contains(local.unpinned, module.experiment.vms[key].group) && anytrue([for host in vm.hosts : host != local.host_ids[module.experiment.vms[key].node]])
  ]

  planned_disks = {
    for key, vm in module.experiment.vms :
    key => sort([for disk in vm.disks : "${disk.target} ${lookup(local.container_ids, coalesce(disk.storage, "default"), "")}"])
  }
  misstored = [
    for key, vm in local.made : "${vm.name} has other data disks or containers than the blueprint's"
    if join(",", sort(vm.disks)) != join(",", local.planned_disks[key])
  ]
}

# Notes where the VMs and their disks are as each run begins. The run itself may move them.
resource "terraform_data" "placed" {
  input            = join(", ", concat(local.misplaced, local.misstored))
  triggers_replace = { run = module.experiment.run_id, vms = [for vm in local.made : vm.id] }

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input == ""
      error_message = "${self.input}, so this run would measure another layout. An earlier run may have migrated VMs; if not, see in Prism's console who changed them, or why they do not comply with their affinity policies. Then destroy, and apply again."
    }
  }
}
