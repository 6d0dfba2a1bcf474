# Finds the cluster's hosts, and the category on each through which a policy can name it.

locals {
  host_key = "hcilab-host" # a host's value of it is its own id

  # One page more than the hosts fill, so that a full last page shows that some are missing.
  host_pages = floor(sum(concat([0], local.cluster.nodes[*].number_of_nodes)) / local.page_size) + 1
}

data "nutanix_hosts_v2" "page" {
  count = local.older ? 0 : local.host_pages

  filter   = "cluster/uuid eq '${local.cluster.ext_id}'"
  order_by = "extId"
  limit    = local.page_size
  page     = count.index

  lifecycle {
    postcondition {
      condition     = count.index < local.host_pages - 1 || length(self.host_entities) < local.page_size
      error_message = "Prism Central lists more hosts than it counts for \"${var.cluster}\". Plan again when the cluster has finished growing."
    }
  }
}

locals {
  hosts_named = { for host in flatten([data.nutanix_hosts_v2.page[*].host_entities, local.older_cluster.hosts]) : host.host_name => host... }
  hosts       = { for name, hosts in local.hosts_named : name => hosts[0] }

  # Why each host cannot take VMs; empty if it can.
  obstacles = {
    for name, host in local.hosts : name => compact([
      host.host_type == "STORAGE_ONLY" ? "storage-only" : "",
      anytrue(concat(
        [!contains(["", "normal"], lower(host.maintenance_state))],
        [for state in host.hypervisor[*].state : strcontains(state, "MAINTENANCE")],
        host.controller_vm[*].maintenance_mode,
      )) ? "in maintenance" : "",
      strcontains(host.node_status, "TO_BE_REMOVED") ? "being removed" : "",
      contains(host.hypervisor[*].acropolis_connection_state, "DISCONNECTED") ? "disconnected" : "",
      length(setintersection(host.hypervisor[*].type, ["ESX", "HYPERV", "XEN"])) > 0 ? "not running AHV" : "",
    ])
  }
  usable = [for name, why in local.obstacles : name if length(why) == 0]

  # With no usable host, all are chosen, so that the check can say what is wrong with each.
  nodes    = var.nodes != null ? var.nodes : tolist(coalescelist(local.usable, keys(local.hosts), ["(none)"]))
  host_ids = { for node in distinct(local.nodes) : node => try(local.hosts[node].ext_id, "") }

  unpinned = module.experiment.unpinned_groups

  # A VM that migrates is pinned again where it lands.
  pins_move    = length(setsubtract(module.experiment.actions.mobile_groups, local.unpinned)) > 0
  pinned_nodes = toset(local.pins_move ? local.nodes : [for vm in module.experiment.vms : vm.node if !contains(local.unpinned, vm.group)])
}

data "nutanix_categories_v2" "host" {
  for_each = { for node in local.pinned_nodes : node => local.host_ids[node] if local.host_ids[node] != "" && !local.older }

  filter = "key eq '${local.host_key}' and value eq '${each.value}'"
}

# Prism expands a category's associations only when it is read by its id.
data "nutanix_category_v2" "host" {
  for_each = { for node, ids in local.found_categories : node => ids[0] if length(ids) > 0 }

  ext_id = each.value
  expand = "detailedAssociations"
}

locals {
  found_categories = { for node, found in data.nutanix_categories_v2.host : node => found.categories[*].ext_id }
  tagged_hosts = {
    for node, found in data.nutanix_category_v2.host :
    node => [for a in found.detailed_associations : a.resource_id if a.resource_type == "HOST"]
  }
  untagged = [for node in keys(local.found_categories) : node if lookup(local.tagged_hosts, node, []) != [local.host_ids[node]]]

  # As a shell needs it.
  cluster_word = can(regex("^[\\w.-]+$", var.cluster)) ? var.cluster : "'${replace(var.cluster, "'", "'\\''")}'"
}

# The provider cannot put a category on a host. Experiments share these, so destroy leaves them.
resource "terraform_data" "tagging" {
  triggers_replace = terraform_data.fleet.id

  provisioner "local-exec" {
    quiet       = true
    interpreter = length(local.untagged) == 0 ? ["true"] : concat([var.hcilab, "tag-hosts"], formatlist("--host=%s", local.untagged), ["--cluster"])
    command     = var.cluster
  }
}

data "nutanix_categories_v2" "tagged" {
  for_each = toset(local.untagged)

  filter = data.nutanix_categories_v2.host[each.key].filter

  depends_on = [terraform_data.tagging]
}

locals {
  host_categories = merge(local.found_categories, { for node, found in data.nutanix_categories_v2.tagged : node => found.categories[*].ext_id })
}
