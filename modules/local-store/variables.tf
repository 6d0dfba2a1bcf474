variable "manager_variable" {
  description = "The environment variable that names a cluster's manager. Without an address in `store_listen`, the store takes the one by which this machine reaches that; with neither, loopback."
  type        = string
  default     = ""
  nullable    = false
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

variable "store_listen" {
  description = "An IP `address` of this machine, a `port`, and behind NAT the `guest_address` at which VMs reach that port."
  type = object({
    address       = optional(string)
    port          = optional(number)
    guest_address = optional(string)
  })
  default  = {}
  nullable = false

  validation {
    condition     = var.store_listen.address == null ? true : can(cidrhost("${var.store_listen.address}/32", 0)) && !contains(["0.0.0.0", "::"], var.store_listen.address)
    error_message = "store_listen.address must be one IP address of this machine, such as 10.0.0.5, with no port."
  }

  validation {
    condition     = var.store_listen.port == null ? true : can(regex("^[1-9]\\d*$", var.store_listen.port)) && var.store_listen.port <= 65535
    error_message = "store_listen.port must be a whole number from 1 to 65535."
  }

  validation {
    condition     = var.store_listen.guest_address == null ? true : can(regex("^[A-Za-z0-9][A-Za-z0-9.-]*$", var.store_listen.guest_address))
    error_message = "store_listen.guest_address must be a host name or an IPv4 address, with no scheme or port."
  }
}

variable "work_dir" {
  description = "The folder in which hcilab's own store gets a folder."
  type        = string
  default     = ".hcilab"
  nullable    = false

  validation {
    condition     = var.work_dir != ""
    error_message = "work_dir must name a folder."
  }
}

variable "hcilab" {
  description = "The hcilab program: a path, or a name on PATH."
  type        = string
  default     = "hcilab"
  nullable    = false
}
