variable "hardware" {
  description = "What the blueprint asks for. A role's `bytes` are those of one disk, and its `controller` may be empty."
  type = object({
    groups = map(object({
      count         = number # or null
      per_node      = number # or null
      nodes         = list(number)
      anti_affinity = list(string)
      cpus          = number
      memory        = string # as written
      memory_bytes  = number
      kernel_args   = list(string)
      roles         = map(object({ at = string, keys = list(string), count = number, bytes = number, controller = string, storage = string }))
    }))
    requires       = list(string)
    variable_names = set(string)
  })
}

variable "nodes" {
  description = "The names of the cluster's nodes."
  type        = list(string)
}

variable "platform" {
  description = "The platform's name, features and unit of memory."
  type        = object({ name = string, features = set(string), memory_step_mib = number })
}

variable "scsi" {
  description = "The platform's SCSI addresses, and the unit of its disk sizes."
  type        = object({ controllers = number, max_target = number, reserved_targets = list(number), size_step_mib = number, lsi_ports = number })
}
