variable "run_id" {
  description = "The run to wait for: `run_id` of modules/experiment."
  type        = string
  nullable    = false
}

variable "plan_gz" {
  description = "`plan_gz` of modules/experiment."
  type        = string
  nullable    = false
}

variable "store" {
  description = "The S3 store, with the endpoint by which this machine reaches it."
  type = object({
    endpoint   = string
    bucket     = string
    access_key = string
    secret_key = string
    region     = optional(string)
    prefix     = optional(string)
    ca_pem     = optional(string)
    proxy      = optional(string)

    session_token = optional(string)
  })
  sensitive = true
  nullable  = false
}

variable "results_dir" {
  description = "The folder to which the run is fetched."
  type        = string
  default     = "results"
  nullable    = false
}

variable "hcilab" {
  description = "The hcilab program: a path, or a name on PATH."
  type        = string
  default     = "hcilab"
  nullable    = false
}

variable "enabled" {
  description = "False does not wait."
  type        = bool
  default     = true
  nullable    = false
}

variable "vm_ids" {
  description = "The ids of the fleet's VMs, so that the wait begins after they exist."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "platform" {
  description = "The fleet's ids and the operator's settings as JSON, with which hcilab carries out actions. Empty for none."
  type        = string
  default     = ""
  nullable    = false
}

variable "keep_fleet" {
  description = "Whether the run is first handed to a fleet that may already exist, also when not enabled."
  type        = bool
  default     = false
  nullable    = false
}
