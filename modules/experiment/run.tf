# The ids of the fleet and the run, and the plan that carries them.

locals {
  # What the operator and the platform add. Some of it may be unknown until apply.
  site = {
    keep_fleet  = var.keep_fleet
    run_label   = var.run_label
    labels      = var.labels
    platform    = { name = var.platform.name, settings = var.platform.settings }
    timeouts    = local.read.quantities.timeouts
    exporters   = var.exporters
    node_limits = local.read.quantities.node_limits
  }

  # A change to any of these needs other VMs. Layouts are part of the steps, and so of the run.
  fleet_hash = sha256(jsonencode(concat([
    local.place.groups, local.group_outputs, var.nodes, local.site.platform, var.exporters, local.steps.actions.mobile_groups,
    local.store_json, local.ssh_keys, var.fingerprint, var.keep_fleet,
  ], local.unpinned_groups)))
  run_hash = sha256(jsonencode([local.render.experiment, local.site]))

  # What was so when the fleet was made, since its user-data cannot change. A state may hold the time alone.
  fleet_time  = try(terraform_data.fleet.output.time, terraform_data.fleet.output)
  fleet_holds = try(terraform_data.fleet.output.holds, false)

  # A fleet that is not kept has one run, and gives it its own id and time.
  run_time = var.keep_fleet ? terraform_data.run[0].output : local.fleet_time
  run_uuid = var.keep_fleet ? terraform_data.run[0].id : terraform_data.fleet.id
  fleet_id = substr(terraform_data.fleet.id, 0, 8)
  run_id   = "${local.read.blueprint.name}-${formatdate("YYYYMMDD-hhmmss", local.run_time)}-${substr(local.run_uuid, 0, 8)}"
  plan_gz  = base64gzip(jsonencode(merge(local.render.experiment, local.site, { fleet_id = local.fleet_id, run_id = local.run_id })))

  # The plan before it has ids or a site, which is all that its jobs depend on.
  draft_gz = base64gzip(jsonencode(merge(local.render.experiment, { timeouts = local.read.quantities.timeouts, fleet_id = "draft", run_id = "draft" })))

  # The tools' own checks run as a fleet or a run gets its id, which everything made for it waits for.
  # Without hcilab they are left to the guests. A sensitive value would make Terraform hide their errors.
  check_jobs = {
    command     = "! command -v \"$PROGRAM\" >/dev/null || exec \"$PROGRAM\" check-jobs"
    environment = { PROGRAM = var.hcilab, HCILAB_PLAN = nonsensitive(sensitive(local.draft_gz)) }
  }
}

# Every output waits for this, so a bad blueprint gives one error and no half-made fleet. A
# resource's precondition, unlike an output's, does not stand in the way of a destroy.
resource "terraform_data" "blueprint" {
  lifecycle {
    precondition {
      condition     = local.error_count == 0
      error_message = local.message
    }
    precondition {
      condition     = local.least_user_data <= var.max_user_data
      error_message = "${local.read.path}: the user-data would be at least ${local.least_user_data} characters, and this platform takes ${var.max_user_data}. Use fewer steps, or shorten the files; the largest is ${local.render.largest_file}."
    }
    precondition {
      condition     = local.temporary_key_sign == ""
      error_message = "store: ${local.temporary_key_sign}, so this is a temporary key. Guests get their key once, in user-data, and cannot renew it, so the run would be lost when it expires. Give the fleet a long-term key of its own, with no session_token; docs/security.md has a policy for it."
    }
    precondition {
      condition     = local.proxy_is_valid
      error_message = "store.proxy must be an http, https or socks5 URL with no path: http://proxy.example.com:3128, or http://USER:PASSWORD@proxy.example.com:3128 with both percent-encoded."
    }
  }
}

# A plan prints no output of a module, so this says it in words, whichever root calls the module.
resource "terraform_data" "needs" {
  input = local.render.needs

  depends_on = [terraform_data.blueprint]
}

# A new id is drawn each time this is made, so none comes back after A, B, A or a destroy.
resource "terraform_data" "fleet" {
  input = {
    time       = timestamp()
    holds      = var.operator.present && (var.operator.places || length(local.unpinned_groups) > 0)
    first_wave = local.new_first_wave
  }
  triggers_replace = { fleet = local.fleet_hash, run = var.keep_fleet ? "any" : local.run_hash }

  depends_on = [terraform_data.blueprint]

  provisioner "local-exec" {
    quiet       = true
    command     = local.check_jobs.command
    environment = local.check_jobs.environment
  }

  lifecycle {
    ignore_changes = [input]

    precondition {
      condition     = local.user_data_size <= var.max_user_data
      error_message = "${local.read.path}: with the store, labels and SSH keys the user-data would be ${local.user_data_size} characters, and this platform takes ${var.max_user_data}. Shorten store.ca_pem, labels, ssh_keys or the job files."
    }
  }
}

resource "terraform_data" "run" {
  count = var.keep_fleet ? 1 : 0

  input            = timestamp()
  triggers_replace = { fleet = terraform_data.fleet.id, run = local.run_hash }

  provisioner "local-exec" {
    quiet       = true
    command     = local.check_jobs.command
    environment = local.check_jobs.environment
  }

  lifecycle {
    ignore_changes = [input]
  }
}

# A kept fleet's user-data holds its first plan for good. Later ones reach it through the bucket.
resource "terraform_data" "first_plan" {
  count = var.keep_fleet ? 1 : 0

  input            = local.plan_gz
  triggers_replace = terraform_data.fleet.id

  lifecycle {
    ignore_changes = [input]
  }
}
