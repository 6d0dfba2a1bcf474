module "preflight" {
  source = "../preflight"

  experiment = { draft_gz = module.experiment.draft_gz, fleet_id = module.experiment.fleet_id, run_id = module.experiment.run_id }
  store      = jsonencode(local.store)
  operator   = { hcilab = var.hcilab, results_dir = var.results_dir, attended = var.wait || var.keep_fleet, built_in = nonsensitive(sensitive(var.store == null)) }

  order = jsonencode({
    config = {
      kind               = "vsphere"
      settings           = merge({ cluster = data.vsphere_compute_cluster.this.id }, { for node, id in local.host_ids : "host.${node}" => id })
      allow_node_actions = var.allow_node_actions
      allow_outage_of    = var.allow_outage_of
      bmcs               = var.bmcs
      hooks              = var.hooks
    }
    name_prefix = var.name_prefix
    network     = { id = data.vsphere_network.this.id, name = var.network }
    storage = {
      for class, datastore in data.vsphere_datastore.this : class => {
        id     = datastore.id
        name   = datastore.name
        policy = { id = lookup(local.policy_ids, class, ""), name = lookup(var.storage_policies, class, "") }
        bytes  = local.needed_bytes[class]
      }
    }
    image          = { id = one(data.vsphere_virtual_machine.template[*].id), name = var.image.name, source = local.ova }
    first_address  = one(var.addresses[*].first)
    reserve_memory = var.reserve_memory
    drs_rules      = var.drs_rules
    folder         = one(data.vsphere_folder.parent[*].id)
    needs_login    = length(local.placed_by_hcilab) > 0
  })
}

# Whatever is made on the cluster waits for this.
resource "terraform_data" "preflight" {
  input = module.preflight.passed
}
