locals {
  results_dir = abspath(pathexpand(var.results_dir))

  # The proxy is the guests'. This machine has its own, in HTTPS_PROXY.
  store = { for key, value in merge(var.store, { dir = var.store_dir }) : key => value if value != null && key != "proxy" }

  # Terraform hides the output of a provisioner that is given a sensitive
  # value, progress included. It never prints the environment itself.
  environment = {
    HCILAB_PLAN     = nonsensitive(sensitive(var.plan_gz))
    HCILAB_STORE    = nonsensitive(jsonencode(local.store))
    HCILAB_PLATFORM = one(local_sensitive_file.fleet[*].filename)
  }
  verdict = "${path.root}/.terraform/hcilab/${var.run_id}.verdict"
  run     = { run_id = var.run_id, vm_ids = sha256(jsonencode(var.vm_ids)) }
}

# Linux takes 128 KiB in one environment variable, which is the ids of some 2,500 VMs. The file names the
# hooks' commands, so it stays with Terraform's own programs, and out of a results folder that others may write.
resource "local_sensitive_file" "fleet" {
  count = var.enabled || var.keep_fleet ? 1 : 0

  filename        = "${path.root}/.terraform/hcilab/${var.run_id}.json"
  content         = var.platform
  file_permission = "0600"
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
    interpreter = [var.hcilab, "wait", "--verdict", local.verdict, "--results"]
    command     = local.results_dir
    environment = local.environment
  }

  # Terraform's error repeats the last 8 KiB that a failing provisioner printed. So the one that fails
  # is this, which prints hcilab's last sentence alone. The command is only the name that the error gives it.
  provisioner "local-exec" {
    quiet       = true
    interpreter = ["/bin/sh", "-c", "test ! -e \"$VERDICT\" || { cat -- \"$VERDICT\"; rm -- \"$VERDICT\"; exit 1; }"]
    command     = "hcilab wait"
    environment = { VERDICT = local.verdict }
  }

  depends_on = [terraform_data.handover]
}
