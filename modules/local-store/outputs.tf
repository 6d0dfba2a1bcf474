output "store" {
  description = "The store as this machine reaches it, with the operator's key, in the shape of the other modules' `store` input."
  sensitive   = true
  value = {
    endpoint   = local.endpoint
    bucket     = "hcilab"
    access_key = "hcilab"
    secret_key = random_password.secret_key.result
    region     = "us-east-1"
    prefix     = tostring(null)
    ca_pem     = local.ca_pem
    proxy      = tostring(null)

    session_token = tostring(null)
  }
}

output "dir" {
  description = "The folder that holds the objects, the log and store.json. Destroy keeps it."
  value       = local.dir
}

output "guest_endpoint" {
  description = "The endpoint for VMs on a cluster."
  value       = var.store_listen.guest_address == null ? local.endpoint : "https://${var.store_listen.guest_address}${regex(":\\d+$", local.endpoint)}"
}

output "built_in" {
  description = "For `built_in_store` of modules/experiment."
  value       = { dir = local.dir, fleet_keys = local.ca_pem != null }
}
