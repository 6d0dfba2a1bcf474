locals {
  results_dir = abspath(pathexpand(var.results_dir))

  # Terraform hides the output of a provisioner that is given a sensitive
  # value, progress included. It never prints the environment itself.
  environment = {
    HCILAB_PLAN     = nonsensitive(sensitive(var.plan_gz))
    HCILAB_STORE    = nonsensitive(jsonencode({ for key, value in var.store : key => value if value != null }))
    HCILAB_PLATFORM = nonsensitive(sensitive(var.platform))
  }
  run = { run_id = var.run_id, vm_ids = sha256(jsonencode(var.vm_ids)) }
}

# No shell stands between Terraform and hcilab, so any path is safe.
resource "terraform_data" "handover" {
  count = var.keep_fleet ? 1 : 0

  triggers_replace = local.run

  provisioner "local-exec" {
    quiet       = true
    interpreter = [var.hcilab, "handover", "--results"]
    command     = local.results_dir
    environment = local.environment
  }
}

resource "terraform_data" "run" {
  count = var.enabled ? 1 : 0

  triggers_replace = merge(local.run, { results_dir = local.results_dir })

  provisioner "local-exec" {
    quiet       = true
    interpreter = [var.hcilab, "wait", "--results"]
    command     = local.results_dir
    environment = local.environment
  }

  depends_on = [terraform_data.handover]
}
