locals {
  limits = yamldecode(file("${path.module}/limits.yaml"))

  image        = abspath(pathexpand(var.image.source))
  image_exists = try(fileexists(local.image), false)

  fleet_dir = abspath(terraform_data.stop.triggers_replace)
  vm_dirs   = { for key in keys(module.experiment.vms) : key => "${local.fleet_dir}/${key}" }

  # A sensitive value would make Terraform hide a provisioner's output, errors
  # included. It never prints the environment itself.
  environment = {
    HCILAB_PLAN      = nonsensitive(sensitive(module.experiment.plan_gz))
    HCILAB_USER_DATA = nonsensitive(module.experiment.user_data)
    HCILAB_STORE     = nonsensitive(jsonencode({ for key, value in local.store : key => value if value != null }))
    HCILAB_LOCAL = jsonencode(merge(local.disks, {
      dir            = local.fleet_dir
      image          = local.image
      name_prefix    = var.name_prefix
      accelerator    = var.accelerator
      probe          = abspath("${path.module}/../../scripts/accelerator")
      guest_endpoint = local.guest_endpoint
      ssh            = length(var.ssh_keys) > 0
    }))
  }
}

module "experiment" {
  source = "../experiment"

  blueprint     = var.blueprint
  params        = var.params
  params_file   = var.params_file
  nodes         = var.nodes
  run_label     = var.run_label
  keep_fleet    = var.keep_fleet
  labels        = var.labels
  ssh_keys      = var.ssh_keys
  exporters     = var.exporters
  node_limits   = var.node_limits
  timeouts      = var.timeouts
  hcilab        = var.hcilab
  store         = merge(local.store, { endpoint = local.guest_endpoint, ca_pem = null })
  scsi          = merge(local.limits.scsi, { controllers = var.scsi_controllers })
  max_user_data = local.limits.max_user_data

  built_in_store = one(module.store[*].built_in)

  operator = {
    present            = var.wait
    allow_node_actions = var.allow_node_actions
    hooks              = keys(var.hooks)
    powered_nodes      = var.nodes
  }

  platform = {
    name     = "local"
    features = local.limits.features
    settings = merge(
      { accelerator = var.accelerator, scsi_controllers = var.scsi_controllers },
      local.storage_settings,
    )
  }

  # The store is here because the guests' endpoint hides which one it is.
  fingerprint = sha256(jsonencode(concat([
    local.image_exists ? filesha256(local.image) : "",
    var.name_prefix,
    var.work_dir,
    nonsensitive(local.store.endpoint),
    nonsensitive(sensitive(local.store.ca_pem)),
  ], values(local.pools))))
}

# Terraform runs no destroy-time provisioner for a resource whose creation
# failed, so stopping has a resource of its own that cannot fail.
resource "terraform_data" "stop" {
  input            = var.hcilab
  triggers_replace = "${pathexpand(var.work_dir)}/fleet-${module.experiment.fleet_id}"

  provisioner "local-exec" {
    when        = destroy
    quiet       = true
    command     = "test ! -d \"$DIR\" || exec \"$PROGRAM\" local stop \"$DIR\""
    environment = { PROGRAM = self.input, DIR = self.triggers_replace }
  }

  lifecycle {
    precondition {
      condition     = local.image_exists
      error_message = "There is no image at ${local.image}. Build it with `make image`, or set image.source to the qcow2."
    }
    precondition {
      condition     = !local.has_proxy
      error_message = "store.proxy is for guests on a cluster. Local guests reach the store through a relay on this machine, which connects directly. Leave it out, and use a store that this machine reaches without a proxy, or none."
    }
    precondition {
      condition     = var.cluster == null || var.ceph.copies <= length(var.nodes)
      error_message = "Ceph keeps each of its ${var.ceph.copies} copies on another node, and there are only ${length(var.nodes)}. Add nodes, or lower ceph.copies."
    }
    precondition {
      condition     = length(local.missing_files) == 0
      error_message = "rbd_pools names files that do not exist: ${join(", ", local.missing_files)}. Give the paths of the cluster's ceph.conf and of the user's keyring."
    }
    precondition {
      condition     = length(local.unmapped_classes) == 0
      error_message = "The blueprint uses storage classes that have no folder: ${join(", ", local.unmapped_classes)}. Map each in `storage`, such as { ${join(", ", formatlist("%s = \"/mnt/%[1]s\"", local.unmapped_classes))} }."
    }
  }
}

resource "terraform_data" "fleet" {
  triggers_replace = terraform_data.stop.id

  # No guest starts before the store knows its key.
  depends_on = [module.experiment]

  provisioner "local-exec" {
    quiet       = true
    interpreter = [var.hcilab, "local"]
    command     = "start"
    environment = local.environment
  }
}

# Before each run on a kept fleet, since the machine may have rebooted in between.
resource "terraform_data" "resume" {
  count = var.keep_fleet ? 1 : 0

  triggers_replace = [terraform_data.fleet.id, module.experiment.run_id]

  provisioner "local-exec" {
    quiet       = true
    interpreter = [var.hcilab, "local"]
    command     = "resume"
    environment = local.environment
  }
}

module "wait" {
  source = "../wait"

  enabled     = var.wait
  keep_fleet  = var.keep_fleet
  run_id      = module.experiment.run_id
  plan_gz     = module.experiment.plan_gz
  store       = local.store
  store_dir   = local.store_dir
  results_dir = var.results_dir
  hcilab      = var.hcilab
  vm_ids      = concat([terraform_data.fleet.id], terraform_data.resume[*].id)

  platform = jsonencode({
    kind               = "local"
    vms                = local.vm_dirs
    settings           = merge({ dir = local.fleet_dir }, [for kind in var.cluster[*] : { cluster = kind }]...)
    allow_node_actions = var.allow_node_actions
    hooks              = var.hooks
  })
}
