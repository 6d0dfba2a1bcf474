output "vms" {
  description = "Each VM as planned, with its `name` and `id` (BIOS UUID) in vCenter and its static `address`, if any."
  value       = module.vsphere.vms
  sensitive   = true # no secret, but so long that it would push the results off the screen
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

output "fleet_id" {
  description = "Eight hex digits that are part of every name on the platform."
  value       = module.vsphere.fleet_id
}

output "run_id" {
  description = "The run's id, which is never used again."
  value       = module.vsphere.run_id
}

output "footprint" {
  description = "VMs, vCPUs, memory and data disks, in all and per node, and the least running time. Known at plan time."
  value       = module.vsphere.footprint
}

output "affected_nodes" {
  description = "The nodes that the blueprint puts into maintenance or powers off. Known at plan time."
  value       = module.vsphere.affected_nodes
}

output "results_url" {
  description = "The run's folder in the bucket."
  value       = module.vsphere.results_url
}

output "store_file" {
  description = "The address and key of hcilab's own store, for `hcilab --store`; null with your own bucket."
  value       = module.vsphere.store_file
}

output "report" {
  description = "The path of the fetched report; null without `wait`."
  value       = module.vsphere.report
}

output "next" {
  description = "The command to run next."
  value       = module.vsphere.next
}
