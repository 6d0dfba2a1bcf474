variable "vms" {
  description = "The VMs to wait for, by their names in the plan. With none, nothing waits."
  type        = list(string)
}

variable "fleet_id" {
  description = "`fleet_id` of modules/experiment. A fleet is waited for until that has succeeded once."
  type        = string
}

variable "plan_gz" {
  description = "`first_plan_gz` of modules/experiment."
  type        = string
}

variable "store" {
  description = "The store, as this machine reaches it."
  type        = map(string)
  sensitive   = true
}

variable "platform" {
  description = "The kind and settings of `Config` in internal/platform, with which hcilab asks whether absent VMs have an address."
  type        = object({ kind = string, settings = map(string) })
}

variable "hcilab" {
  description = "The hcilab program: a path, or a name on PATH."
  type        = string
}
