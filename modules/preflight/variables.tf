variable "order" {
  description = "What the fleet asks of its site, as JSON (`Order` in internal/platform). A plan must know all of it."
  type        = string
  nullable    = false
}

variable "experiment" {
  description = "Outputs of modules/experiment."
  type        = object({ draft_gz = string, fleet_id = string, run_id = string })
  nullable    = false
}

variable "store" {
  description = "The store as this machine reaches it, as JSON."
  type        = string
  sensitive   = true
  nullable    = false
}

variable "operator" {
  description = "The platform module's inputs `hcilab` and `results_dir`; whether hcilab will use the store from this machine; and whether it serves it."
  type        = object({ hcilab = string, results_dir = string, attended = bool, built_in = bool })
  nullable    = false
}

variable "enforce" {
  description = "False only describes the site, for a platform whose own start makes the checks."
  type        = bool
  default     = true
  nullable    = false
}
