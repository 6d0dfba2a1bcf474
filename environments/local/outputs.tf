# These are kept short, so that an apply ends with the table of results still on the screen.

output "vm_folders" {
  description = "Each VM's folder, which holds its console.log and qmp.sock."
  value       = { for key, vm in module.local.vms : key => vm.id }
}

output "needs" {
  description = "What the run takes of this machine. Known at plan time."
  value = format(
    "VMs: %d, vCPUs: %d, memory: %.2f GiB, data disks: %.2f GiB, time: at least %s",
    module.local.footprint.vms, module.local.footprint.vcpus, module.local.footprint.memory_mib / 1024,
    module.local.footprint.disk_bytes / pow(1024, 3), module.local.footprint.least_time,
  )
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

output "fleet_id" {
  description = "Eight hex digits that are part of every name on the platform."
  value       = module.local.fleet_id
}

output "run_id" {
  description = "The run's id, which is never used again."
  value       = module.local.run_id
}

output "results_url" {
  description = "The run's folder in the bucket."
  value       = module.local.results_url
}

output "store_file" {
  description = "The address and key of hcilab's own store, for `hcilab --store`; null with your own bucket."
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
