# Who puts each VM on its node.

locals {
  # DRS may start a VM on any host. If the provider was given one, it then relocates the VM with all of its
  # disks to the default datastore. So it is given none for a VM with disks elsewhere, and hcilab, for
  # which the fleet waits, migrates that VM and leaves its disks alone.
  placed_by_hcilab = toset([
    for key, vm in local.vms : key
    if var.wait && var.drs_rules && anytrue([for disk in vm.disks : local.datastore_ids[coalesce(disk.storage, "default")] != local.datastore_ids["default"]])
  ])

  # The state has the host on which a VM started, so it cannot speak for those that hcilab places.
  moved_vms = [
    for key, vm in local.made : key
    if !contains(local.placed_by_hcilab, key) && vm.host_system_id != local.host_ids[local.vms[key].node]
  ]
}

check "placement" {
  # The moves that the blueprint makes or allows matter only to a later run on the same VMs.
  assert {
    condition     = alltrue([for key in local.moved_vms : !var.keep_fleet && contains(local.mobile_groups, local.vms[key].group)])
    error_message = "VMs have left the hosts that the plan gives for them: ${join(", ", local.moved_vms)}. Only a new run with wait = true moves them back. Otherwise migrate them in vCenter, or destroy the fleet."
  }
}
