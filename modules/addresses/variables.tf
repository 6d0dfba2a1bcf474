variable "names" {
  description = "The VMs. They get consecutive addresses in sorted order."
  type        = list(string)
  nullable    = false
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

variable "addresses" {
  description = "Static IPv4 addresses, given out within `cidr` from `first` upwards to the VMs in order of name. Null means DHCP."
  type = object({
    cidr    = string
    first   = string
    gateway = optional(string)
    dns     = optional(list(string), [])
  })
  default = null

  validation {
    condition     = var.addresses == null ? true : can(cidrnetmask(var.addresses.cidr))
    error_message = "Write addresses.cidr as an IPv4 network, such as 10.0.4.0/24."
  }

  validation {
    condition = var.addresses == null ? true : alltrue([
      for address in concat([var.addresses.first], compact([var.addresses.gateway]), var.addresses.dns) :
      try(cidrhost("${address}/32", 0) == address && can(cidrnetmask("${address}/32")), false)
    ])
    error_message = "Write addresses.first, gateway and dns as plain IPv4 addresses, such as 10.0.4.20."
  }
}
