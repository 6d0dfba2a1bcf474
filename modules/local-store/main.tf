locals {
  dir = abspath("${terraform_data.stop.triggers_replace}/store-${substr(terraform_data.stop.id, 0, 8)}")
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
  triggers_replace = terraform_data.stop.id

  provisioner "local-exec" {
    quiet       = true
    interpreter = [var.hcilab, "local", "store", "start"]
    command     = local.dir

    # A sensitive value would make Terraform hide the output, errors included.
    environment = { HCILAB_SECRET_KEY = nonsensitive(random_password.secret_key.result) }
  }
}

# The port is chosen at the start. It is read once and then kept in the state, so
# that no later plan needs the store or its folder. The id delays the reading.
resource "terraform_data" "endpoint" {
  input            = try(jsondecode(file("${local.dir}/store.json${substr(terraform_data.start.id, 0, 0)}")).endpoint, null)
  triggers_replace = terraform_data.start.id

  lifecycle {
    ignore_changes = [input]
  }
}
