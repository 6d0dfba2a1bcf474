module "preflight" {
  source = "../preflight"

  experiment = { draft_gz = module.experiment.draft_gz, fleet_id = module.experiment.fleet_id, run_id = module.experiment.run_id }
  store      = jsonencode(local.store)
  operator   = { hcilab = var.hcilab, results_dir = var.results_dir, attended = var.wait || var.keep_fleet, built_in = nonsensitive(sensitive(var.store == null)) }

  order = jsonencode({
    config = {
      kind               = "nutanix"
      settings           = merge({ cluster = local.cluster.ext_id }, { for node, id in local.host_ids : "host.${node}" => id })
      storage            = keys(local.used_containers)
      allow_node_actions = var.allow_node_actions
      allow_outage_of    = var.allow_outage_of
      bmcs               = var.bmcs
      hooks              = var.hooks
    }
    name_prefix = var.name_prefix
    network     = { id = local.subnet_id, name = var.network }
    storage = {
      for class, c in local.containers : class => { id = c.container_ext_id, name = c.name, bytes = c.replication_factor * sum(local.data_bytes[var.storage[class]]) }
      if contains(local.classes, class)
    }
    image            = { id = local.found_image_id, name = var.image.name, source = local.sends_image ? local.image_file : var.image.source, insecure = !var.verify_image_tls }
    first_address    = one(var.addresses[*].first)
    reserve_memory   = var.reserve_memory
    controller_bytes = var.cvm_memory_gib * 1024 * local.mib
    pinned           = local.pinned_nodes
    untagged         = local.untagged
    apart            = length(local.rules) > 0
    needs_login      = length(local.untagged) + length(local.unpinned) > 0 || local.sends_image
  })
}

# Whatever is made on the cluster waits for this.
resource "terraform_data" "preflight" {
  input = module.preflight.passed
}
