# Turns names into ids. A list that matches nothing is only a warning to the provider, and it reads
# one page, so Prism does the filtering and the matches are counted here. A failed check is only a
# warning to a destroy, so what follows it must cope with a missing match.

locals {
  page_size = 100 # the most that Prism gives

  # OData doubles a quote.
  named = {
    for name in distinct(concat([var.cluster, var.network], var.image.name[*], values(var.storage))) :
    name => "name eq '${replace(name, "'", "''")}'"
  }
}

data "nutanix_clusters_v2" "named" {
  count = local.older ? 0 : 1

  filter = local.named[var.cluster]
  limit  = local.page_size

  lifecycle {
    postcondition {
      condition     = length(self.cluster_entities) > 0
      error_message = "Prism Central has no cluster named \"${var.cluster}\". Set cluster to the name that its console shows."
    }
    postcondition {
      condition     = length(self.cluster_entities) < 2
      error_message = "${length(self.cluster_entities)} clusters are named \"${var.cluster}\" (${join(", ", self.cluster_entities[*].ext_id)}). Rename one."
    }
    postcondition {
      condition     = !contains(flatten(self.cluster_entities[*].config[*].cluster_function), "PRISM_CENTRAL")
      error_message = "\"${var.cluster}\" is Prism Central itself. Set cluster to an AHV cluster that is registered with it."
    }
  }
}

data "nutanix_subnets_v2" "named" {
  count = local.older ? 0 : 1

  filter = local.named[var.network]
  limit  = local.page_size
}

data "nutanix_storage_containers_v2" "named" {
  for_each = toset([for name in var.storage : name if !local.older])

  filter = "${local.named[each.key]} and clusterExtId eq '${local.cluster.ext_id}'"
  limit  = local.page_size
}

locals {
  cluster     = flatten([data.nutanix_clusters_v2.named[*].cluster_entities, local.older_site.clusters])[0]
  aos_version = join("", flatten(local.cluster.config[*].build_info[*].version))

  # An overlay subnet belongs to no one cluster.
  subnets = [
    for subnet in flatten([data.nutanix_subnets_v2.named[*].subnets, local.older_site.subnets]) : subnet
    if contains([local.cluster.ext_id, ""], subnet.cluster_reference)
  ]
  subnet_id = length(local.subnets) == 1 ? local.subnets[0].ext_id : ""

  container_matches = {
    for class, name in var.storage : class => flatten([
      [for asked, found in data.nutanix_storage_containers_v2.named : found.storage_containers if asked == name],
      [for container in local.older_cluster.containers : container if container.name == name],
    ])
  }
  containers    = { for class, matches in local.container_matches : class => matches[0] if length(matches) == 1 }
  container_ids = { for class, container in local.containers : class => container.container_ext_id }
}
