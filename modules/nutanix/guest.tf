# What each VM finds on its config drive.

module "addresses" {
  source = "../addresses"

  addresses = var.addresses
  names     = keys(module.experiment.vms)
}

locals {
  static = var.addresses != null

  # If Prism hands out this subnet's addresses, it must be told of the static ones.
  managed_cidrs = [
    for network in flatten(local.subnets[*].ip_config[*].ipv4[*].ip_subnet) : "${network.ip[0].value}/${network.prefix_length}"
  ]

  # AHV's config drive has no place for a network configuration, so a boot hook writes it. This is
  # the document around the fleet's, with the longest address that there can be.
  network_overhead = local.static ? 4 + length(base64encode(templatefile(local.network_template, {
    fleet = "", address = "255.255.255.255/32", network = var.addresses
  }))) : 0
  network_template = "${path.module}/static-address.tftpl"

  user_data = {
    for key in keys(module.experiment.vms) : key => local.static ? templatefile(local.network_template, {
      fleet   = module.experiment.user_data
      address = "${module.addresses.by_name[key].address}/${module.addresses.by_name[key].prefix_length}"
      network = var.addresses
    }) : module.experiment.user_data
  }

  # cloud-init takes a config drive for broken unless this is JSON with a uuid. In its local mode
  # it runs the boot hook before the network starts, so that nothing waits for DHCP.
  metadata = {
    for key in keys(module.experiment.vms) : key => jsonencode({
      uuid     = uuidv5("dns", "${local.fleet}-${key}")
      hostname = "${local.fleet}-${key}"
      meta     = { dsmode = local.static ? "local" : "net" }
    })
  }
}
