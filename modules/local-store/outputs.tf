output "store" {
  description = "The store as this machine reaches it, in the shape of the other modules' `store` input."
  sensitive   = true
  value = {
    endpoint   = tostring(terraform_data.endpoint.output)
    bucket     = "hcilab"
    access_key = "hcilab"
    secret_key = random_password.secret_key.result
    region     = "us-east-1"
    prefix     = tostring(null)
    ca_pem     = tostring(null)
    proxy      = tostring(null)

    session_token = tostring(null)
  }
}

output "dir" {
  description = "The folder that holds the objects, the log and store.json. Destroy keeps it."
  value       = local.dir
}
