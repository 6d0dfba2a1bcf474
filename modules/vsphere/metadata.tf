module "addresses" {
  source = "../addresses"

  addresses = var.addresses
  names     = keys(local.vms)
}

locals {
  # cloud-init's network configuration, version 1. The image names its one NIC eth0.
  static_networks = {
    for key, vm in module.addresses.by_name : key => {
      version = 1
      config = [{
        type = "physical"
        name = "eth0"
        subnets = [merge(
          { type = "static", address = "${vm.address}/${vm.prefix_length}" },
          { for gateway in compact([var.addresses.gateway]) : "gateway" => gateway },
          length(var.addresses.dns) > 0 ? { dns_nameservers = var.addresses.dns } : {},
        )]
      }]
    }
  }

  metadata = {
    for key in keys(local.vms) : key => jsonencode(merge(
      { instance-id = "${local.fleet_name}-${key}", local-hostname = "${local.fleet_name}-${key}" },
      var.addresses == null ? {} : { network = local.static_networks[key] },
    ))
  }
}
