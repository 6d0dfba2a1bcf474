locals {
  dir = abspath("${terraform_data.stop.triggers_replace}/store-${substr(terraform_data.stop.id, 0, 8)}")

  flags = [
    for flag, value in {
      address       = var.store_listen.address
      port          = var.store_listen.port
      guest-address = var.store_listen.guest_address
      toward        = var.manager_variable
    } : "--${flag}=${value}" if value != null && value != ""
  ]

  # A state may hold the endpoint alone. That store was SeaweedFS's, and its guests have neither a CA nor a key of their own.
  endpoint = tostring(try(terraform_data.endpoint.output.endpoint, terraform_data.endpoint.output))
  ca_pem   = tostring(try(terraform_data.endpoint.output.ca_pem, null))
}

resource "random_password" "secret_key" {
  length  = 40
  special = false
}

# Terraform runs no destroy-time provisioner for a resource whose creation
# failed, so stopping has a resource of its own that cannot fail.
resource "terraform_data" "stop" {
  input            = var.hcilab
  triggers_replace = pathexpand(var.work_dir)

  provisioner "local-exec" {
    when    = destroy
    quiet   = true
    command = "test ! -d \"$DIR\" || exec \"$PROGRAM\" local store stop \"$DIR\""
    environment = {
      PROGRAM = self.input
      DIR     = "${self.triggers_replace}/store-${substr(self.id, 0, 8)}"
    }
  }

  lifecycle {
    replace_triggered_by = [random_password.secret_key]
  }
}

resource "terraform_data" "start" {
  triggers_replace = join(" ", concat([terraform_data.stop.id], local.flags))

  provisioner "local-exec" {
    quiet       = true
    interpreter = concat([var.hcilab, "local", "store", "start"], local.flags)
    command     = local.dir

    # A sensitive value would make Terraform hide the output, errors included.
    environment = { HCILAB_SECRET_KEY = nonsensitive(random_password.secret_key.result) }
  }
}

# The address and the CA are settled at the start. They are read once and then kept in the state, so
# that no later plan needs the store or its folder. The id delays the reading.
resource "terraform_data" "endpoint" {
  input = try({
    for key, value in jsondecode(file("${local.dir}/store.json${substr(terraform_data.start.id, 0, 0)}")) :
    key => value if contains(["endpoint", "ca_pem"], key)
  }, null)
  triggers_replace = terraform_data.start.id

  lifecycle {
    ignore_changes = [input]
  }
}
