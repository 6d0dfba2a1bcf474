variable "platform" {
  description = "The platform whose limits hold: a folder of modules/ with a limits.yaml. Null is one that has every feature."
  type        = string
  default     = null
}

variable "node_count" {
  description = "How many nodes the cluster has."
  type        = number
  nullable    = false
}

variable "scsi_controllers" {
  description = "The platform's input of that name. Null is its default."
  type        = number
  default     = null

  validation {
    condition     = contains(range(1, local.limits.scsi.most_controllers + 1), coalesce(var.scsi_controllers, 1))
    error_message = "A VM on this platform has 1 to ${local.limits.scsi.most_controllers} SCSI controllers."
  }
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

variable "blueprint" {
  description = "The folder that holds blueprint.yaml and its job files."
  type        = string
  nullable    = false
}

variable "params" {
  description = "Overrides for the blueprint's params. These win over `params_file`."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "params_file" {
  description = "A YAML file that maps params to values, such as a blueprint's small.yaml."
  type        = string
  default     = null
}
