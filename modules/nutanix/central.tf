# The provider's v4 resources speak only v4.2, which came with Prism Central 7.5. An older one answers
# each of their calls with a bare 404, so its version is asked through the v3 API, before any of them.

data "nutanix_clusters" "central" {
  count = var.check_prism_version ? 1 : 0

  lifecycle {
    postcondition {
      condition = alltrue(flatten([
        for c in self.entities : [
          for n in regexall(local.release_pattern, lookup(c.software_map_nos, "version", "")) : n[0] < 2000 || n[0] * 1000 + n[1] >= 2024003
        ] if contains(c.service_list, "PRISM_CENTRAL")
      ]))
      error_message = format(
        "Prism Central runs %s, and hcilab needs 2024.3 or later. Upgrade Prism Central; the cluster can keep its AOS.",
        join(", ", [for c in self.entities : lookup(c.software_map_nos, "version", "") if contains(c.service_list, "PRISM_CENTRAL")]),
      )
    }
  }
}

locals {
  # Before 7.3, versions were years. The build's own version can be just "pc".
  release_pattern = "^\\D*(\\d+)\\.(\\d+)"
  central_version = join(", ", [
    for c in flatten(data.nutanix_clusters.central[*].entities) : lookup(c.software_map_nos, "version", "") if contains(c.service_list, "PRISM_CENTRAL")
  ])

  # older.tf and vms_v3.tf then stand in for the v4 data sources and resources.
  older = anytrue([for n in regexall(local.release_pattern, local.central_version) : n[0] >= 2000 || n[0] * 1000 + n[1] < 7005])
}
