variable "vsphere_server" {
  description = "The vCenter's host name. Null means $VSPHERE_SERVER."
  type        = string
  default     = null
}

variable "vsphere_user" {
  description = "The vCenter user. Null means $VSPHERE_USER."
  type        = string
  default     = null
}

variable "vsphere_password" {
  description = "The user's password. Null means $VSPHERE_PASSWORD."
  type        = string
  default     = null
  sensitive   = true
}

variable "api_timeout_minutes" {
  description = "How long the provider waits for one change to a VM. Null means 10, or 120 with eager disks, whose zeroing can take an hour or more."
  type        = number
  default     = null

  validation {
    condition     = var.api_timeout_minutes == null ? true : var.api_timeout_minutes >= 1 && floor(var.api_timeout_minutes) == var.api_timeout_minutes
    error_message = "api_timeout_minutes must be a whole number from 1 up."
  }
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

variable "datacenter" {
  description = "The datacenter's name, or its path if it is in a folder. Null is the one that has the cluster."
  type        = string
  default     = null
}

variable "cluster" {
  description = "The cluster's name or inventory path."
  type        = string
  nullable    = false
}

variable "nodes" {
  description = "The hosts to use, named as in vCenter, in the order by which a blueprint counts them. Null is every usable host, sorted by name."
  type        = list(string)
  default     = null
}

variable "network" {
  description = "The port group's name or inventory path."
  type        = string
  nullable    = false
}

variable "storage" {
  description = "Datastore names by storage class. `default` takes the boot disk and every role that names no class."
  type        = map(string)
  nullable    = false
}

variable "storage_policies" {
  description = "VM storage policy names by storage class. A class without one gets its datastore's default policy."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "storage_copies" {
  description = "By storage class, the datastore's free space that one byte of a disk takes: 3 for vSAN's three mirrors, 1.34 for RAID-5, 1 for VMFS or NFS. A class without one counts 2."
  type        = map(number)
  default     = {}
  nullable    = false
}

variable "image" {
  description = "The golden image: `name` of a template, or `source`, the path or URL of an OVA to upload."
  type = object({
    name   = optional(string)
    source = optional(string)
  })
  default  = { source = "../../images/hcilab.ova" }
  nullable = false
}

variable "folder" {
  description = "An existing VM folder, such as \"labs/storage\", in which the fleet's own folder is made. Null means the datacenter's top level."
  type        = string
  default     = null
}

variable "linked_clones" {
  description = "Whether boot disks are deltas on the template's disk. Data disks are always new."
  type        = bool
  default     = false
  nullable    = false
}

variable "boot_disk_gib" {
  description = "The boot disk's size, at least the image's. Null keeps a template's size, and assumes the stock image's for an upload."
  type        = number
  default     = null
}

variable "scsi_controllers" {
  description = "How many SCSI controllers, 1 to 4, a VM's data disks are spread over."
  type        = number
  default     = 4
  nullable    = false
}

variable "disk_provisioning" {
  description = "`thin`, or `eager` for thick data disks that are zeroed when they are made."
  type        = string
  default     = "thin"
  nullable    = false
}

variable "drs_rules" {
  description = "Whether DRS rules hold the VMs on their hosts. Turn it off on a cluster without a DRS licence."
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
  description = "Whether all of each VM's memory is reserved, so that the host never balloons or swaps it."
  type        = bool
  default     = true
  nullable    = false
}
