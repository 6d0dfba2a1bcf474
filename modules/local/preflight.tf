# For `hcilab doctor`. Starting the fleet makes the same checks.
module "preflight" {
  source = "../preflight"

  enforce    = false
  experiment = { draft_gz = module.experiment.draft_gz, fleet_id = module.experiment.fleet_id, run_id = module.experiment.run_id }
  store      = jsonencode(local.store)
  operator   = { hcilab = var.hcilab, results_dir = var.results_dir, attended = true, built_in = !local.own_store }

  order = jsonencode({
    config = {
      kind               = "local"
      settings           = { dir = abspath(pathexpand(var.work_dir)), disks = jsonencode(local.disks) }
      allow_node_actions = var.allow_node_actions
      hooks              = var.hooks
    }
    name_prefix = var.name_prefix
    image       = { source = local.image }
  })
}
