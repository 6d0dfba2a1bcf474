output "draft_gz" {
  description = "The resolved plan without ids, for the tools' own checks."
  value       = module.experiment.draft_gz
}

output "footprint" {
  description = "VMs, vCPUs, memory and data disks, in all and per node, and the least running time."
  value       = module.experiment.footprint
}
