locals {
  site = jsonencode({
    order    = jsondecode(var.order)
    hcilab   = var.operator.hcilab
    results  = abspath(pathexpand(var.operator.results_dir))
    attended = var.operator.attended
    built_in = var.operator.built_in
  })
  verdict = "${path.root}/.terraform/hcilab/${var.experiment.run_id}.preflight"
}

# `hcilab doctor` reads this from a plan to replace it. It ignores changes, so that it is in no other plan after the first.
resource "terraform_data" "site" {
  triggers_replace = sensitive({
    site     = local.site
    store    = var.store
    plan     = var.experiment.draft_gz
    fleet_id = var.experiment.fleet_id
    run_id   = var.experiment.run_id
  })

  lifecycle {
    ignore_changes = [triggers_replace]
  }
}

# A failure taints this, so the next apply checks again. Without hcilab, which only an apply that does not wait can do without, nothing is checked.
resource "terraform_data" "checks" {
  count = var.enforce ? 1 : 0

  triggers_replace = var.experiment.run_id

  # A sensitive value would make Terraform hide the output. It never prints the environment itself.
  provisioner "local-exec" {
    quiet   = true
    command = "! command -v \"$PROGRAM\" >/dev/null || exec \"$PROGRAM\" preflight --verdict \"$VERDICT\""
    environment = {
      PROGRAM         = var.operator.hcilab
      VERDICT         = local.verdict
      HCILAB_SITE     = nonsensitive(sensitive(local.site))
      HCILAB_STORE    = nonsensitive(var.store)
      HCILAB_PLAN     = nonsensitive(sensitive(var.experiment.draft_gz))
      HCILAB_FLEET_ID = var.experiment.fleet_id
    }
  }

  # As in modules/wait, the provisioner that fails prints hcilab's last words alone.
  provisioner "local-exec" {
    quiet = true
    interpreter = ["/bin/sh", "-c", <<-EOT
      test ! -e "$VERDICT" || { cat -- "$VERDICT"; rm -- "$VERDICT"; exit 1; }
      ! "$NEEDED" || command -v "$PROGRAM" >/dev/null || { echo "hcilab: there is no program $PROGRAM, and this run needs it. Put it on PATH, or give its path in the input hcilab."; exit 1; }
    EOT
    ]
    command     = "hcilab doctor"
    environment = { VERDICT = local.verdict, PROGRAM = var.operator.hcilab, NEEDED = var.operator.attended }
  }
}
