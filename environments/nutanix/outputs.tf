# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

output "fleet_id" {
  description = "Eight hex digits that are part of every name on the platform."
  value       = module.nutanix.fleet_id
}

output "run_id" {
  description = "The run's id, which is never used again."
  value       = module.nutanix.run_id
}

output "nodes" {
  description = "The hosts, in the order that the blueprint indexes."
  value       = module.nutanix.nodes
}

output "affected_nodes" {
  description = "The nodes that the blueprint puts into maintenance or powers off. Known at plan time."
  value       = module.nutanix.affected_nodes
}

output "vms" {
  description = "Each VM as in modules/experiment, with its name and id in Prism and its static address."
  value       = module.nutanix.vms
}

output "footprint" {
  description = "VMs, vCPUs, memory and data disks, in all and per node, and the least running time. Known at plan time."
  value       = module.nutanix.footprint
}

output "results_url" {
  description = "The run's folder in the bucket."
  value       = module.nutanix.results_url
}

output "store_file" {
  description = "The address and key of hcilab's own store, for `hcilab --store`; null with your own bucket."
  value       = module.nutanix.store_file
}

output "report" {
  description = "The path of the fetched report; null without `wait`."
  value       = module.nutanix.report
}

output "next" {
  description = "The command to run next."
  value       = module.nutanix.next
}
