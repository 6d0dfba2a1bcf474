# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

variable "cluster" {
  description = "The AHV cluster's name in Prism Central."
  type        = string
  nullable    = false
}

variable "nodes" {
  description = "The hosts to use, by name, in the order that blueprints index. Null is every usable host, sorted by name."
  type        = list(string)
  default     = null
}

variable "network" {
  description = "The name of the subnet from which the guests reach the store."
  type        = string
  nullable    = false
}

variable "storage" {
  description = "Storage containers by class. The class `default` takes the disk roles that name none."
  type        = map(string)
  nullable    = false
}

variable "image" {
  description = "Either the `name` of an image in Prism Central, or as `source` the path or URL of a qcow2, which apply puts there and destroy removes."
  type = object({
    name   = optional(string)
    source = optional(string)
  })
  default  = { source = "../../images/hcilab.qcow2" }
  nullable = false
}

variable "verify_image_tls" {
  description = "Whether Prism checks the certificate of the server behind image.source."
  type        = bool
  default     = true
  nullable    = false
}

variable "cvm_memory_gib" {
  description = "The memory of each host's controller VM, which the provider cannot read. The fleet must fit beside it."
  type        = number
  default     = 32
  nullable    = false
}

variable "check_prism_version" {
  description = "Whether to ask the v3 API for Prism Central's version. Turn it off where that API is closed, and 7.5 or later is assumed."
  type        = bool
  default     = true
  nullable    = false
}

variable "blueprint" {
  description = "The folder that holds blueprint.yaml and its job files."
  type        = string
  default     = "../../blueprints/smoke"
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
  default   = null
  sensitive = true
  nullable  = true
}

variable "store_listen" {
  description = "Where hcilab serves its store when `store` is null: an IP `address` of this machine, by default the one by which it reaches the manager, and a `port`, by default a free one. Behind NAT, `guest_address` is the name or address at which the VMs reach that port."
  type = object({
    address       = optional(string)
    port          = optional(number)
    guest_address = optional(string)
  })
  default  = {}
  nullable = false
}

variable "work_dir" {
  description = "The folder in which hcilab's own store gets a folder."
  type        = string
  default     = ".hcilab"
  nullable    = false
}

variable "ssh_keys" {
  description = "Public keys that may log in to the guests as root. With none, sshd stays off."
  type        = list(string)
  default     = []
  nullable    = false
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

variable "wait" {
  description = "Whether apply shows progress, fetches the results and fails if the run fails."
  type        = bool
  default     = true
  nullable    = false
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

variable "allow_node_actions" {
  description = "Whether the blueprint may put whole hosts into maintenance or cut their power, which affects every VM on them."
  type        = bool
  default     = false
  nullable    = false
}

variable "allow_outage_of" {
  description = "The services that a power cut may take with it, if they run on the cluster: `manager`, `dns` or `store`."
  type        = set(string)
  default     = []
  nullable    = false
}

variable "bmcs" {
  description = "Each node's management controller, for node power: `protocol` is ipmi or redfish, `address` a host or host:port, and `identity` a UUID or serial that the BMC must report."
  type = map(object({
    protocol = string
    address  = string
    insecure = optional(bool)
    identity = optional(string)
  }))
  default  = {}
  nullable = false
}

variable "hooks" {
  description = "The command, as a list of arguments, for each hook that a blueprint may name."
  type        = map(list(string))
  default     = {}
  nullable    = false
}

variable "name_prefix" {
  description = "The start of every name. A VM is `<prefix>-<fleet id>-<group>-<index>`."
  type        = string
  default     = "hcilab"
  nullable    = false
}

variable "addresses" {
  description = "Static IPv4 addresses, given out within `cidr` from `first` upwards to the VMs in order of name. Null means DHCP."
  type = object({
    cidr    = string
    first   = string
    gateway = optional(string)
    dns     = optional(list(string), [])
  })
  default = null
}

variable "reserve_memory" {
  description = "Backs all of each VM's memory with the host's. False turns on AHV's memory overcommit."
  type        = bool
  default     = true
  nullable    = false
}
