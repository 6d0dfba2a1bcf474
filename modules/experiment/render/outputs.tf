output "experiment" {
  description = "The plan, without its ids and what the operator and the platform add."
  value       = merge(local.essentials, local.additions)
}

output "largest_file" {
  description = "The file that takes the most room in the plan."
  value       = length(local.file_sizes) > 0 ? substr(reverse(sort(local.file_sizes))[0], 12, -1) : "blueprint.yaml"
}

output "footprint" {
  description = "VMs, vCPUs, memory and data disks, in all and per node, and the least running time."
  value       = local.footprint
}

output "needs" {
  description = "The footprint in words."
  value       = join("\n", concat(local.footprint_lines, [local.time_line]))
}
