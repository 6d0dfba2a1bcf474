locals {
  # What a reader of the report needs to know of the platform.
  settings = merge(
    {
      datacenter        = local.datacenter
      cluster           = var.cluster
      network           = var.network
      image             = local.upload ? basename(var.image.source) : var.image.name
      clones            = var.linked_clones ? "linked" : "full"
      scsi_controllers  = tostring(var.scsi_controllers)
      disk_provisioning = var.disk_provisioning
      reserve_memory    = tostring(var.reserve_memory)
      drs_rules         = tostring(var.drs_rules)
    },
    { for class, name in var.storage : "storage.${class}" => name },
    { for class, name in var.storage_policies : "storage_policy.${class}" => name },
  )

  # With the settings, this covers every input that shapes a VM, so that none is ever changed in place.
  fingerprint = sha256(jsonencode({
    image     = [local.image_identity, local.boot_disk, local.guest_id, local.firmware]
    cluster   = data.vsphere_compute_cluster.this.id
    network   = data.vsphere_network.this.id
    hosts     = local.host_ids
    addresses = var.addresses
    names     = [var.folder, var.name_prefix]
  }))

  limits = yamldecode(file("${path.module}/limits.yaml"))

  vms        = module.experiment.vms
  fleet_name = "${var.name_prefix}-${module.experiment.fleet_id}"
}

module "experiment" {
  source = "../experiment"

  blueprint   = var.blueprint
  nodes       = local.nodes
  params      = var.params
  params_file = var.params_file
  run_label   = var.run_label
  keep_fleet  = var.keep_fleet
  labels      = var.labels
  store       = local.guest_store
  ssh_keys    = var.ssh_keys
  exporters   = var.exporters
  node_limits = var.node_limits
  timeouts    = var.timeouts
  hcilab      = var.hcilab

  built_in_store = one(module.store[*].built_in)

  fingerprint   = local.fingerprint
  platform      = merge(local.limits, { name = "vsphere", settings = local.settings })
  scsi          = merge(local.limits.scsi, { controllers = var.scsi_controllers })
  max_user_data = local.limits.max_user_data

  operator = {
    present            = var.wait
    places             = true
    allow_node_actions = var.allow_node_actions
    hooks              = keys(var.hooks)
    powered_nodes      = keys(var.bmcs)
  }
}

resource "vsphere_folder" "fleet" {
  datacenter_id = data.vsphere_datacenter.this.id
  type          = "vm"
  path          = join("/", compact([local.parent_folder, local.fleet_name]))

  # No VM is made before the store knows its key.
  depends_on = [data.vsphere_folder.parent, module.experiment]

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}

module "wait" {
  source = "../wait"

  enabled     = var.wait
  run_id      = module.experiment.run_id
  plan_gz     = module.experiment.plan_gz
  store       = local.store
  store_dir   = local.store_dir
  results_dir = var.results_dir
  hcilab      = var.hcilab
  keep_fleet  = var.keep_fleet
  vm_ids      = [for vm in local.made : vm.id]

  platform = jsonencode({
    kind     = "vsphere"
    vms      = { for key, vm in local.made : key => vm.id }
    settings = local.driver_settings
    storage  = distinct([for datastore in data.vsphere_datastore.this : datastore.name])

    must_place = length(local.placed_by_hcilab) > 0

    allow_node_actions = var.allow_node_actions
    allow_outage_of    = var.allow_outage_of
    bmcs               = var.bmcs
    hooks              = var.hooks
  })

  depends_on = [
    vsphere_compute_cluster_vm_host_rule.pin,
    vsphere_compute_cluster_vm_host_rule.avoid,
    vsphere_compute_cluster_vm_anti_affinity_rule.spread,
    vsphere_drs_vm_override.mobile,
  ]
}
