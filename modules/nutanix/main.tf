locals {
  limits = yamldecode(file("${path.module}/limits.yaml"))

  # Whatever makes these different VMs, beside what the experiment sees for itself.
  fingerprint = sha256(jsonencode({
    cluster    = local.cluster.ext_id
    hosts      = local.host_ids
    subnet     = local.subnet_id
    containers = local.container_ids
    image      = local.image_identity
    addresses  = var.addresses
    prefix     = var.name_prefix
  }))

  chosen_hosts = [for node in local.nodes : local.hosts[node] if can(local.hosts[node])]

  # What the report shows of the site. A change here, such as an upgrade, is a new run too.
  settings = merge(
    {
      cluster        = var.cluster
      aos            = local.aos_version
      hypervisor     = join(", ", distinct(flatten(local.chosen_hosts[*].hypervisor[*].full_name)))
      host_model     = join(", ", distinct(local.chosen_hosts[*].block_model))
      network        = var.network
      reserve_memory = tostring(var.reserve_memory)
    },
    { for api in ["v3"] : "vm_api" => api if local.older },
    {
      for class, c in local.containers : "storage.${class}" => format(
        "%s (RF%d, compression %s, deduplication %s, erasure coding %s)",
        c.name, c.replication_factor, c.is_compression_enabled ? "on" : "off", lower(c.on_disk_dedup), lower(c.erasure_code),
      )
    },
  )

  fleet = "${var.name_prefix}-${module.experiment.fleet_id}"

  # True, but unknown to a plan. When Terraform plans a replacement, it forgets that an argument
  # under ignore_changes is sensitive; what depends on this, it cannot print.
  applying = timestamp() != ""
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

  platform      = merge(local.limits, { name = "nutanix", settings = local.settings })
  operator      = { present = var.wait, allow_node_actions = var.allow_node_actions, hooks = keys(var.hooks), powered_nodes = keys(var.bmcs) }
  fingerprint   = local.fingerprint
  scsi          = local.limits.scsi
  max_user_data = local.limits.max_user_data - local.network_overhead
}

# Everything that belongs to one fleet is replaced with this, and waits for the checks through it.
resource "terraform_data" "fleet" {
  triggers_replace = module.experiment.fleet_id

  depends_on = [terraform_data.site, terraform_data.preflight, module.experiment]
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
  platform    = jsonencode(local.platform)
  vm_ids      = terraform_data.placed.triggers_replace.vms

  depends_on = [terraform_data.snapshots]
}
