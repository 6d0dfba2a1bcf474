output "fleet_id" {
  description = "Eight hexadecimal digits, new whenever any input changes."
  value       = local.fleet_id
}

output "run_id" {
  description = "The blueprint's name, the UTC date and time of the apply, and the fleet id."
  value       = local.run_id
}

output "user_data" {
  description = "The cloud-init document of every VM, as plain text. It holds the store's key."
  value       = sensitive(data.cloudinit_config.fleet.rendered)
  sensitive   = true
}

output "plan_gz" {
  description = "The resolved plan: JSON, gzipped and in base64. It holds no secret."
  value       = local.plan_gz
}

output "vms" {
  description = "Each VM's group, index, node, cpus, memory_mib, controller and disks, by name."
  value       = local.vms
  depends_on  = [terraform_data.blueprint]
}

output "groups" {
  description = "Each group's VM names, node names and anti_affinity."
  value = {
    for name, group in local.groups : name => {
      vms           = [for i in local.vm_indexes[name] : "${name}-${i}"]
      nodes         = [for node in group.nodes : var.nodes[node]]
      anti_affinity = distinct(local.group_specs[name].anti_affinity)
    }
  }
  depends_on = [terraform_data.blueprint]
}

output "footprint" {
  description = "VMs, vCPUs, memory and data disks, in all and per node, and the least running time."
  value       = local.footprint
  depends_on  = [terraform_data.blueprint]
}
