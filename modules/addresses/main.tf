locals {
  static = var.addresses != null
  # With DHCP, any network lets the arithmetic run; nothing reads its result.
  given = local.static ? var.addresses : { cidr = "0.0.0.0/0", first = "0.0.0.1", gateway = null, dns = tolist([]) }

  landmarks = {
    network   = cidrhost(local.given.cidr, 0)
    broadcast = cidrhost(local.given.cidr, -1)
    first     = local.given.first
    gateway   = coalesce(local.given.gateway, local.given.first)
  }
  number = {
    for what, address in local.landmarks : what => sum([for i, octet in split(".", address) : octet * pow(256, 3 - i)])
  }
  last = local.number.first + length(var.names) - 1

  inside = { for what, n in local.number : what => n > local.number.network && n < local.number.broadcast }

  by_name = {
    for i, name in sort(var.names) : name => {
      address       = cidrhost("0.0.0.0/0", (local.number.first + i) % pow(2, 32))
      prefix_length = tonumber(split("/", local.given.cidr)[1])
    } if local.static
  }
}

resource "terraform_data" "range" {
  count = local.static ? 1 : 0

  lifecycle {
    precondition {
      condition     = local.inside.first
      error_message = "addresses.first, ${local.given.first}, is not a host address of ${local.given.cidr}."
    }
    precondition {
      condition     = !local.inside.first || local.last < local.number.broadcast
      error_message = "${length(var.names)} VMs need more addresses than ${local.given.cidr} has from ${local.given.first} on, which is ${local.number.broadcast - local.number.first}. Lower addresses.first, or use a larger network."
    }
    precondition {
      condition     = !local.inside.first || local.inside.gateway
      error_message = "addresses.gateway, ${local.landmarks.gateway}, is not a host address of ${local.given.cidr}."
    }
    precondition {
      condition     = length(compact([local.given.gateway])) == 0 || local.number.gateway < local.number.first || local.number.gateway > local.last
      error_message = "The ${length(var.names)} addresses from ${local.given.first} on include the gateway, ${local.landmarks.gateway}. Move addresses.first."
    }
  }
}
