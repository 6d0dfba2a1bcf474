locals {
  verdict = "${path.root}/.terraform/hcilab/${var.fleet_id}.verdict"
}

# modules/wait says why the store is not sensitive here, and why the provisioner that fails is a second one.
resource "terraform_data" "arrived" {
  count = length(var.vms) > 0 ? 1 : 0

  triggers_replace = var.fleet_id

  provisioner "local-exec" {
    quiet       = true
    interpreter = concat([var.hcilab, "arrived", "--verdict", local.verdict], slice(var.vms, 1, length(var.vms)))
    command     = var.vms[0]
    environment = {
      HCILAB_PLAN     = nonsensitive(sensitive(var.plan_gz))
      HCILAB_STORE    = nonsensitive(jsonencode({ for key, value in var.store : key => value if value != null && key != "proxy" }))
      HCILAB_PLATFORM = jsonencode(var.platform)
    }
  }

  provisioner "local-exec" {
    quiet       = true
    interpreter = ["/bin/sh", "-c", "test ! -e \"$VERDICT\" || { cat -- \"$VERDICT\"; rm -- \"$VERDICT\"; exit 1; }"]
    command     = "hcilab arrived"
    environment = { VERDICT = local.verdict }
  }
}
