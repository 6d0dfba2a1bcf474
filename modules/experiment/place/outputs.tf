output "errors" {
  description = "What keeps the groups from being placed."
  value       = concat(local.placement_errors, local.disk_errors)
}

output "groups" {
  description = "Each group's count, nodes and hardware. Empty if there is an error."
  value       = local.groups
}

output "roles" {
  description = "Each group's disk roles, with the size that each disk gets."
  value       = local.roles
}

output "controllers" {
  description = "Each group's kind of SCSI controller."
  value       = local.controllers
}
