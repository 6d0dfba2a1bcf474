output "fleet_id" {
  description = "Eight hexadecimal digits, new with each fleet."
  value       = local.fleet_id
}

output "run_id" {
  description = "The blueprint's name, the UTC date and time of the apply, and eight digits: the fleet id, unless the fleet is kept."
  value       = local.run_id
}

output "user_data" {
  description = "The cloud-init document of every VM, as plain text. It holds the store's key."
  value       = local.user_data
  sensitive   = true
}

output "plan_gz" {
  description = "The resolved plan: JSON, gzipped and in base64. It holds no secret."
  value       = local.plan_gz
}

output "draft_gz" {
  description = "plan_gz without ids, platform or labels, and so known at plan time, for `hcilab check-jobs`."
  value       = local.draft_gz
  depends_on  = [terraform_data.blueprint]
}

output "vms" {
  description = "Each VM's group, index, node, cpus, memory_mib, controller and disks, by name."
  value       = local.vms
  depends_on  = [terraform_data.blueprint]
}

output "first_wave" {
  description = "The VMs to make before the rest. Empty for a small fleet, and for one that hcilab did not wait for when it was made."
  value       = local.first_wave
}

output "first_plan_gz" {
  description = "The plan in the VMs' user-data: plan_gz, unless a kept fleet has had a later run."
  value       = local.first_plan_gz
}

output "groups" {
  description = "Each group's VM names, node names and anti_affinity."
  value       = local.group_outputs
  depends_on  = [terraform_data.blueprint]
}

output "unpinned_groups" {
  description = "The groups whose VMs start on their nodes, and get no rule that holds them there."
  value       = local.unpinned_groups
  depends_on  = [terraform_data.blueprint]
}

output "footprint" {
  description = "VMs, vCPUs, memory and data disks, in all and per node, and the least running time."
  value       = local.render.footprint
  depends_on  = [terraform_data.blueprint]
}

output "actions" {
  description = "The kinds of action in use, the nodes that node actions affect, and the groups that must be able to move."
  value       = local.steps.actions
  depends_on  = [terraform_data.blueprint]
}
