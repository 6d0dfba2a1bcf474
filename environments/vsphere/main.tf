locals {
  # The provider can miss the end of a task, and then waits this long before it says so.
  api_timeout_minutes = coalesce(var.api_timeout_minutes, var.disk_provisioning == "eager" ? 120 : 10)
}

provider "vsphere" {
  vsphere_server = var.vsphere_server
  user           = var.vsphere_user
  password       = var.vsphere_password
  api_timeout    = local.api_timeout_minutes
}

module "vsphere" {
  source = "../../modules/vsphere"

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
  allow_node_actions = var.allow_node_actions
  allow_outage_of    = var.allow_outage_of
  hooks              = var.hooks
  bmcs               = var.bmcs
  datacenter         = var.datacenter
  cluster            = var.cluster
  nodes              = var.nodes
  network            = var.network
  addresses          = var.addresses
  storage            = var.storage
  storage_policies   = var.storage_policies
  storage_copies     = var.storage_copies
  image              = var.image
  folder             = var.folder
  name_prefix        = var.name_prefix
  linked_clones      = var.linked_clones
  boot_disk_gib      = var.boot_disk_gib
  scsi_controllers   = var.scsi_controllers
  disk_provisioning  = var.disk_provisioning
  reserve_memory     = var.reserve_memory
  drs_rules          = var.drs_rules

  # The checkout's own program goes before one on PATH, since it is of the modules' release.
  hcilab       = var.hcilab == "hcilab" && fileexists("../../bin/hcilab") ? "../../bin/hcilab" : var.hcilab
  store_listen = var.store_listen
  work_dir     = var.work_dir
}
