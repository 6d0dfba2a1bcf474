module "local" {
  source = "../../modules/local"

  blueprint          = var.blueprint
  params             = var.params
  params_file        = var.params_file
  run_label          = var.run_label
  keep_fleet         = var.keep_fleet
  labels             = var.labels
  store              = var.store
  ssh_keys           = var.ssh_keys
  exporters          = var.exporters
  node_limits        = var.node_limits
  timeouts           = var.timeouts
  wait               = var.wait
  results_dir        = var.results_dir
  hcilab             = var.hcilab
  allow_node_actions = var.allow_node_actions
  hooks              = var.hooks
  nodes              = var.nodes
  image              = var.image
  storage            = var.storage
  name_prefix        = var.name_prefix
  work_dir           = var.work_dir
  accelerator        = var.accelerator
  scsi_controllers   = var.scsi_controllers
}
