# The provider speaks v4.2, which came with Prism Central 7.5. An older one answers every v4 call
# with a bare 404, so its version is asked through the v3 API, before any of them.

data "nutanix_clusters" "central" {
  count = var.check_prism_version ? 1 : 0

  lifecycle {
    # Before 7.3, versions were years. The build's own version can be just "pc".
    postcondition {
      condition = alltrue(flatten([
        for c in self.entities : [
          for n in regexall("^\\D*(\\d+)\\.(\\d+)", lookup(c.software_map_nos, "version", "")) : n[0] < 2000 && n[0] * 1000 + n[1] >= 7005
        ] if contains(c.service_list, "PRISM_CENTRAL")
      ]))
      error_message = format(
        "Prism Central runs %s, and the provider needs 7.5 or later. Upgrade Prism Central; the cluster can keep its AOS.",
        join(", ", [for c in self.entities : lookup(c.software_map_nos, "version", "") if contains(c.service_list, "PRISM_CENTRAL")]),
      )
    }
  }
}
