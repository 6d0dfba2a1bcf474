output "fleet_id" {
  description = "Eight hex digits that are part of every VM's name."
  value       = module.local.fleet_id
}

output "run_id" {
  description = "The run's id, which is never used again."
  value       = module.local.run_id
}

output "vms" {
  description = "Each VM as planned, with its host `name` and its `id`: the folder that holds its console.log and qmp.sock."
  value       = module.local.vms
}

output "footprint" {
  description = "VMs, vCPUs, memory and disk per node, and the least running time. Known at plan time."
  value       = module.local.footprint
}

output "results_url" {
  description = "The run's folder in the bucket."
  value       = module.local.results_url
}

output "store_file" {
  description = "The local store's address and key, for `hcilab --store`; null with your own store."
  value       = module.local.store_file
}

output "report" {
  description = "The path of the fetched report; null without `wait`."
  value       = module.local.report
}

output "next" {
  description = "The command to run next."
  value       = module.local.next
}
