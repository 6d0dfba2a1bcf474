# The one source of the inputs and outputs that several modules have. After a change, run
#
#   go test ./modules -update
#
# It writes the copies in each variables.tf and outputs.tf, the arguments that pass an input on, and the READMEs' tables.
#
# `modules` says who has the block, and `in "MODULE"` what is different there. A module leaves the validations
# to one that it calls, if that has the input too.
# An environment has every input of its platform, with the `defaults` at the end of this file.

# The experiment

variable "blueprint" {
  modules     = [check, experiment, local, nutanix, vsphere]
  description = "The folder that holds blueprint.yaml and its job files."
  type        = string
  nullable    = false
}

variable "params" {
  modules     = [check, experiment, local, nutanix, vsphere]
  description = "Overrides for the blueprint's params. These win over `params_file`."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "params_file" {
  modules     = [check, experiment, local, nutanix, vsphere]
  description = "A YAML file that maps params to values, such as a blueprint's small.yaml."
  type        = string
  default     = null
}

variable "run_label" {
  modules     = [experiment, local, nutanix, vsphere]
  description = "A note that names the run. Change it to run the same experiment again."
  type        = string
  default     = ""
  nullable    = false
}

variable "keep_fleet" {
  modules     = [experiment, local, nutanix, vsphere, wait]
  description = "Keeps the VMs, and what is on their disks, when only the run changes."
  type        = bool
  default     = false
  nullable    = false

  in "wait" {
    description = "Whether `hcilab handover` first gives the run to a fleet that may already exist, also when not enabled."
  }
}

variable "labels" {
  modules     = [experiment, local, nutanix, vsphere]
  description = "Free-form notes that the run's record and report carry."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "store" {
  modules     = [experiment, local, nutanix, vsphere, wait]
  description = "Your own S3 bucket. The guests must reach its endpoint, and so must this machine if it waits. `proxy` is for the guests alone. Temporary keys are refused. Null has hcilab serve a store on this machine."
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

  in "experiment" {
    description = "The S3 bucket, as the guests reach it. Temporary keys are refused."
  }
  in "wait" {
    description = "The S3 bucket, as this machine reaches it. It goes to `hcilab` in the environment, without its `proxy`, which is the guests'."
  }
  in "nutanix" {
    nullable = true
    default  = null
  }
  in "vsphere" {
    nullable = true
    default  = null
  }
  in "local" {
    description = "Your own S3 bucket, as this machine reaches it. A `proxy` or a temporary key is refused. Null has hcilab serve a store on loopback."
    nullable    = true
    default     = null

    validation {
      condition     = var.store == null ? true : can(regex("^https?://[^/@]+/?$", var.store.endpoint))
      error_message = "store.endpoint must be a URL with no path or user, such as https://s3.example.com:9000."
    }
  }
}

variable "store_listen" {
  modules     = [local-store, nutanix, vsphere]
  description = "Where hcilab serves its store when `store` is null: an IP `address` of this machine, by default the one by which it reaches the manager, and a `port`, by default a free one. Behind NAT, `guest_address` is the name or address at which the VMs reach that port."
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

  in "local-store" {
    description = "An IP `address` of this machine, a `port`, and behind NAT the `guest_address` at which VMs reach that port."
  }
}

variable "work_dir" {
  modules     = [local, local-store, nutanix, vsphere]
  description = "The folder in which hcilab's own store gets a folder."
  type        = string
  default     = ".hcilab"
  nullable    = false

  validation {
    condition     = var.work_dir != ""
    error_message = "work_dir must name a folder."
  }

  in "local" {
    description = "The folder for boot disks, consoles and hcilab's own store. Labs may share one."

    validation {
      condition     = var.work_dir != ""
      error_message = "work_dir must name a folder."
    }
  }
}

variable "built_in_store" {
  modules     = [experiment]
  description = "`built_in` of modules/local-store, if `store` is hcilab's own. The guests then get a key for their own runs, in place of the one in `store`."
  type = object({
    dir        = string
    fleet_keys = bool
  })
  default = null
}

variable "ssh_keys" {
  modules     = [experiment, local, nutanix, vsphere]
  description = "Public keys that may log in to the guests as root. With none, sshd stays off."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for key in var.ssh_keys : can(regex("^[^\\n]*(ssh|ecdsa|sk)-\\S+ AAAA[^\\n]*$", trimspace(key)))])
    error_message = "Each item must be one public key, as in ~/.ssh/id_ed25519.pub: the line itself, not its path."
  }

  in "local" {
    description = "Public keys that may log in to the guests as root, through a loopback port. With none, sshd stays off."
  }
}

variable "exporters" {
  modules     = [experiment, local, nutanix, vsphere]
  description = "Turns on the Prometheus endpoints in every guest."
  type        = bool
  default     = false
  nullable    = false

  in "local" {
    description = "Turns on the Prometheus endpoints in every guest, through loopback ports."
  }
}

variable "node_limits" {
  modules     = [experiment, local, nutanix, vsphere]
  description = "Bus or link limits of one node, per second, such as { \"10 GbE\" = \"1250MB\" }. The report says when a run comes near one."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "timeouts" {
  modules     = [experiment, local, nutanix, vsphere]
  description = "How long the fleet waits for a VM that has not yet joined, and for one that has gone silent."
  type = object({
    arrival = optional(string, "20m")
    silence = optional(string, "3m")
  })
  default  = {}
  nullable = false
}

# The wait

variable "wait" {
  modules     = [local, nutanix, vsphere]
  description = "Whether apply shows progress, fetches the results and fails if the run fails."
  type        = bool
  default     = true
  nullable    = false
}

variable "results_dir" {
  modules     = [wait, local, nutanix, vsphere]
  description = "The folder to which the run is fetched."
  type        = string
  default     = "results"
  nullable    = false
}

variable "hcilab" {
  modules     = [experiment, local, local-store, nutanix, vsphere, wait]
  description = "The hcilab program: a path, or a name on PATH."
  type        = string
  default     = "hcilab"
  nullable    = false

  in "experiment" {
    description = "The hcilab program, which checks the jobs before a fleet or run is made: a path, or a name on PATH. If there is none, the guests check them."
    default     = ""
  }
}

# Actions

variable "allow_node_actions" {
  modules     = [local, nutanix, vsphere]
  description = "Whether the blueprint may put whole hosts into maintenance or cut their power, which affects every VM on them."
  type        = bool
  default     = false
  nullable    = false

  in "local" {
    description = "Whether the blueprint may act on nodes. Here that touches only this run's VMs."
  }
}

variable "allow_outage_of" {
  modules     = [nutanix, vsphere]
  description = "The services that a power cut may take with it, if they run on the cluster: `manager`, `dns` or `store`."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.allow_outage_of, ["manager", "dns", "store"])) == 0
    error_message = "allow_outage_of takes \"manager\", \"dns\" and \"store\"."
  }
}

variable "bmcs" {
  modules     = [nutanix, vsphere]
  description = "Each node's management controller, for node power: `protocol` is ipmi or redfish, `address` a host or host:port, and `identity` a UUID or serial that the BMC must report."
  type = map(object({
    protocol = string
    address  = string
    insecure = optional(bool)
    identity = optional(string)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for bmc in var.bmcs : contains(["ipmi", "redfish"], bmc.protocol) && can(regex("^[^/@\\s]+$", bmc.address))])
    error_message = "Each of bmcs needs the protocol \"ipmi\" or \"redfish\", and an address that is a host or host:port."
  }

  validation {
    condition     = length(distinct([for bmc in var.bmcs : bmc.address])) == length(var.bmcs)
    error_message = "bmcs gives two nodes the same address, so a power cut could hit the wrong one."
  }
}

variable "hooks" {
  modules     = [local, nutanix, vsphere]
  description = "The command, as a list of arguments, for each hook that a blueprint may name."
  type        = map(list(string))
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for command in values(var.hooks) : try(length(command[0]) > 0, false)])
    error_message = "Each hook needs a program: { flush = [\"./flush.sh\", \"--all\"] }."
  }
}

# The site

variable "name_prefix" {
  modules     = [local, nutanix, vsphere]
  description = "The start of every name. A VM is `<prefix>-<fleet id>-<group>-<index>`."
  type        = string
  default     = "hcilab"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9-]{0,19}$", var.name_prefix))
    error_message = "name_prefix becomes part of host names: use up to 20 lower-case letters, digits and dashes, and no dash first."
  }
}

variable "addresses" {
  modules     = [addresses, nutanix, vsphere]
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

variable "reserve_memory" {
  modules     = [nutanix, vsphere]
  description = "Whether all of each VM's memory is reserved, so that the host never balloons or swaps it."
  type        = bool
  default     = true
  nullable    = false

  in "nutanix" {
    description = "Backs all of each VM's memory with the host's. False turns on AHV's memory overcommit."
  }
}

# What every platform gives back

output "fleet_id" {
  modules     = [local, nutanix, vsphere]
  description = "Eight hex digits that are part of every name on the platform."
  value       = module.experiment.fleet_id
}

output "run_id" {
  modules     = [local, nutanix, vsphere]
  description = "The run's id, which is never used again."
  value       = module.experiment.run_id
}

output "footprint" {
  modules     = [local, nutanix, vsphere]
  description = "VMs, vCPUs, memory and data disks, in all and per node, and the least running time. Known at plan time."
  value       = module.experiment.footprint
}

output "affected_nodes" {
  modules     = [local, nutanix, vsphere]
  description = "The nodes that the blueprint puts into maintenance or powers off. Known at plan time."
  value       = module.experiment.actions.nodes
}

output "results_url" {
  modules     = [local, nutanix, vsphere]
  description = "The run's folder in the bucket."
  value       = local.results_url
}

output "store_file" {
  modules     = [local, nutanix, vsphere]
  description = "The address and key of hcilab's own store, for `hcilab --store`; null with your own bucket."
  value       = local.store_file
}

output "report" {
  modules     = [local, nutanix, vsphere]
  description = "The path of the fetched report; null without `wait`."
  value       = module.wait.report
}

output "next" {
  modules     = [local, nutanix, vsphere]
  description = "The command to run next."
  value       = var.wait ? "terraform destroy" : local.watch
}

# The environments. Each shows the `outputs` of its platform that are listed, beside any of its own.

environment "local" {
  outputs = [fleet_id, run_id, results_url, store_file, report, next]

  defaults {
    blueprint   = "../../blueprints/smoke"
    results_dir = "../../results"
    hcilab      = "../../bin/hcilab"
    image       = { source = "../../images/hcilab.qcow2" }
  }
}

environment "nutanix" {
  outputs = [fleet_id, run_id, nodes, affected_nodes, vms, footprint, results_url, store_file, report, next]

  defaults {
    blueprint = "../../blueprints/smoke"
    image     = { source = "../../images/hcilab.qcow2" }
  }
}

environment "vsphere" {
  outputs = [fleet_id, run_id, footprint, affected_nodes, results_url, store_file, report, next]

  defaults {
    blueprint = "../../blueprints/smoke"
    image     = { source = "../../images/hcilab.ova" }
  }
}
