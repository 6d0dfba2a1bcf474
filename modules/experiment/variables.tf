variable "nodes" {
  description = "The names of the cluster's nodes, known at plan time. A blueprint refers to them by position."
  type        = list(string)
  nullable    = false

  validation {
    condition     = length(var.nodes) > 0 && alltrue([for node in var.nodes : node != null && node != ""])
    error_message = "List at least one node, and give each a name."
  }
  validation {
    condition     = length(toset(var.nodes)) == length(var.nodes)
    error_message = "List each node once."
  }
}

variable "operator" {
  description = "What actions may rely on: hcilab stays running (`present`), a new fleet's first step waits until it has put each VM on its node (`places`), the names of `hooks`, and the `powered_nodes` whose power can be switched."
  type = object({
    present            = optional(bool, false)
    places             = optional(bool, false)
    allow_node_actions = optional(bool, false)
    hooks              = optional(set(string), [])
    powered_nodes      = optional(set(string), [])
  })
  default  = {}
  nullable = false
}

variable "fingerprint" {
  description = "Stands for the platform's image and settings. A change gives a new fleet."
  type        = string
  default     = ""
  nullable    = false
}

variable "platform" {
  description = "The platform's name and settings, for the report; its features: `lsi-controller`, `cluster_ready` and the names of its actions; and the unit of its VMs' memory."
  type = object({
    name            = string
    settings        = optional(map(string), {})
    features        = optional(set(string), [])
    memory_step_mib = optional(number, 1)
  })
  default  = { name = "none" }
  nullable = false
}

variable "scsi" {
  description = "The platform's SCSI addresses, the disks that one LSI controller takes, and the unit of its disk sizes. Data disks are dealt round-robin over the controllers; the boot disk is bus 0, target 0."
  type = object({
    controllers      = optional(number, 1)
    max_target       = optional(number, 255)
    reserved_targets = optional(list(number), [])
    size_step_mib    = optional(number, 1)
    lsi_ports        = optional(number, 256)
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(range(1, 17), var.scsi.controllers) && contains(range(1, 256), var.scsi.max_target)
    error_message = "Give controllers as a whole number from 1 to 16, and max_target as one from 1 to 255."
  }
  validation {
    condition     = var.scsi.size_step_mib >= 1 && var.scsi.size_step_mib % 1 == 0
    error_message = "Give size_step_mib as a whole number from 1."
  }
}

variable "max_user_data" {
  description = "The most user-data that the platform takes, in base64 characters."
  type        = number
  default     = 32000
  nullable    = false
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

variable "run_label" {
  description = "A note that names the run. Change it to run the same experiment again."
  type        = string
  default     = ""
  nullable    = false
}

variable "keep_fleet" {
  description = "Keeps the VMs, and what is on their disks, when only the run changes."
  type        = bool
  default     = false
  nullable    = false
}

variable "labels" {
  description = "Free-form notes that the run's record and report carry."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "store" {
  description = "The S3 bucket, as the guests reach it. Temporary keys are refused."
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

variable "built_in_store" {
  description = "`built_in` of modules/local-store, if `store` is hcilab's own. The guests then get a key for their own runs, in place of the one in `store`."
  type = object({
    dir        = string
    fleet_keys = bool
  })
  default = null
}

variable "ssh_keys" {
  description = "Public keys that may log in to the guests as root. With none, sshd stays off."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for key in var.ssh_keys : can(regex("^[^\\n]*(ssh|ecdsa|sk)-\\S+ AAAA[^\\n]*$", trimspace(key)))])
    error_message = "Each item must be one public key, as in ~/.ssh/id_ed25519.pub: the line itself, not its path."
  }
}

variable "exporters" {
  description = "Turns on the Prometheus endpoints in every guest."
  type        = bool
  default     = false
  nullable    = false
}

variable "node_limits" {
  description = "Bus or link limits of one node, per second, such as { \"10 GbE\" = \"1250MB\" }. The report says when a run comes near one."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "timeouts" {
  description = "How long the fleet waits for a VM that has not yet joined, and for one that has gone silent."
  type = object({
    arrival = optional(string, "20m")
    silence = optional(string, "3m")
  })
  default  = {}
  nullable = false
}

variable "hcilab" {
  description = "The hcilab program, which checks the jobs before a fleet or run is made: a path, or a name on PATH. If there is none, the guests check them."
  type        = string
  default     = ""
  nullable    = false
}
