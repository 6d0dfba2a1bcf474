# Prism Central is named by NUTANIX_ENDPOINT, and the user by NUTANIX_USERNAME and
# NUTANIX_PASSWORD, or NUTANIX_API_KEY. hcilab reads the same variables.
provider "nutanix" {}

module "nutanix" {
  source = "../../modules/nutanix"

  cluster             = var.cluster
  nodes               = var.nodes
  network             = var.network
  addresses           = var.addresses
  storage             = var.storage
  image               = var.image
  verify_image_tls    = var.verify_image_tls
  name_prefix         = var.name_prefix
  reserve_memory      = var.reserve_memory
  cvm_memory_gib      = var.cvm_memory_gib
  check_prism_version = var.check_prism_version
  blueprint           = var.blueprint
  params              = var.params
  params_file         = var.params_file
  run_label           = var.run_label
  keep_fleet          = var.keep_fleet
  store               = var.store
  ssh_keys            = var.ssh_keys
  exporters           = var.exporters
  labels              = var.labels
  node_limits         = var.node_limits
  timeouts            = var.timeouts
  allow_node_actions  = var.allow_node_actions
  allow_outage_of     = var.allow_outage_of
  bmcs                = var.bmcs
  hooks               = var.hooks
  wait                = var.wait
  results_dir         = var.results_dir

  # The checkout's own program goes before one on PATH, since it is of the modules' release.
  hcilab       = var.hcilab == "hcilab" && fileexists("../../bin/hcilab") ? "../../bin/hcilab" : var.hcilab
  store_listen = var.store_listen
  work_dir     = var.work_dir
}
