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
  description = "The fleet's ids and the operator's settings as JSON (`Config` in internal/platform), with which hcilab carries out actions. Empty for none."
  type        = string
  default     = ""
  nullable    = false
}

variable "store_dir" {
  description = "The folder of hcilab's own store, if `store` is that. hcilab then starts it whenever it is down."
  type        = string
  default     = null
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

variable "keep_fleet" {
  description = "Whether `hcilab handover` first gives the run to a fleet that may already exist, also when not enabled."
  type        = bool
  default     = false
  nullable    = false
}

variable "store" {
  description = "The S3 bucket, as this machine reaches it. It goes to `hcilab` in the environment, without its `proxy`, which is the guests'."
  type = object({
    endpoint   = string
    bucket     = string
    access_key = string
    secret_key = string
    region     = optional(string)
    prefix     = optional(string)
    ca_pem     = optional(string)
    proxy      = optional(string)

    session_token = optional(string) # only to be refused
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
