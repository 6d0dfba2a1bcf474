locals {
  unmapped_classes = setsubtract(local.classes_in_use, keys(var.storage))
  nodes_by_host    = { for node, id in local.host_ids : id => node... }
  repeated_hosts   = [for names in local.nodes_by_host : join(" and ", names) if length(names) > 1]

  groups_with_odd_memory = distinct([for vm in local.vms : vm.group if vm.memory_mib % 4 != 0])
  long_names             = [for key in keys(local.vms) : key if length("${var.name_prefix}-00000000-${key}") > 63]
}

# Stands for the fleet. It refuses, once and not for each VM, what vSphere cannot
# build, and it replaces the things that the provider would only rename.
resource "terraform_data" "fleet" {
  triggers_replace = module.experiment.fleet_id

  lifecycle {
    precondition {
      condition     = length(local.unmapped_classes) == 0
      error_message = "The blueprint uses storage classes that the input storage does not map to a datastore: ${join(", ", local.unmapped_classes)}."
    }

    precondition {
      condition     = length(local.repeated_hosts) == 0
      error_message = "nodes names one host twice: ${join("; ", local.repeated_hosts)}."
    }

    precondition {
      condition     = length(local.groups_with_odd_memory) == 0
      error_message = "vSphere takes memory in multiples of 4 MiB. Change the memory of: ${join(", ", local.groups_with_odd_memory)}."
    }

    precondition {
      condition     = length(local.long_names) == 0
      error_message = "A host name has at most 63 characters. Shorten name_prefix, or the group's name in: ${join(", ", local.long_names)}."
    }
  }
}

locals {
  moved_vms = [for key, vm in vsphere_virtual_machine.this : key if vm.host_system_id != local.host_ids[local.vms[key].node]]
}

check "placement" {
  # The blueprint's own moves matter only to a later run on the same VMs.
  assert {
    condition     = alltrue([for key in local.moved_vms : !var.keep_fleet && contains(local.mobile_groups, local.vms[key].group)])
    error_message = "VMs have left the hosts that the plan gives for them: ${join(", ", local.moved_vms)}. Apply does not move them back. Migrate them in vCenter, or destroy the fleet."
  }
}
