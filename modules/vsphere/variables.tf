# The site

variable "datacenter" {
  description = "The datacenter's name, or its path if it is in a folder. Null is the one that has the cluster."
  type        = string
  default     = null

  validation {
    condition     = var.datacenter != ""
    error_message = "datacenter must be the name of a datacenter."
  }
}

variable "cluster" {
  description = "The cluster's name or inventory path."
  type        = string
  nullable    = false

  validation {
    condition     = var.cluster != ""
    error_message = "cluster must be the name of a cluster."
  }
}

variable "nodes" {
  description = "The hosts to use, named as in vCenter, in the order by which a blueprint counts them. Null is every usable host, sorted by name."
  type        = list(string)
  default     = null

  validation {
    condition     = var.nodes == null ? true : length(var.nodes) > 0 && length(compact(var.nodes)) == length(var.nodes)
    error_message = "nodes must list at least one host, and no empty name. Leave it out for all of the cluster's."
  }
}

variable "network" {
  description = "The port group's name or inventory path."
  type        = string
  nullable    = false

  validation {
    condition     = var.network != ""
    error_message = "network must be the name of a port group."
  }
}

variable "storage" {
  description = "Datastore names by storage class. `default` takes the boot disk and every role that names no class."
  type        = map(string)
  nullable    = false

  validation {
    condition     = contains(keys(var.storage), "default") && length(compact(values(var.storage))) == length(var.storage)
    error_message = "storage must map \"default\", and any other class, to the name of a datastore: { default = \"vsanDatastore\" }."
  }
}

variable "storage_policies" {
  description = "VM storage policy names by storage class. A class without one gets its datastore's default policy."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(setsubtract(keys(var.storage_policies), keys(var.storage))) == 0
    error_message = "storage_policies names classes that storage does not map: ${join(", ", setsubtract(keys(var.storage_policies), keys(var.storage)))}."
  }
}

variable "storage_copies" {
  description = "By storage class, the datastore's free space that one byte of a disk takes: 3 for vSAN's three mirrors, 1.34 for RAID-5, 1 for VMFS or NFS. A class without one counts 2."
  type        = map(number)
  default     = {}
  nullable    = false

  validation {
    condition     = length(setsubtract(keys(var.storage_copies), keys(var.storage))) == 0
    error_message = "storage_copies names classes that storage does not map: ${join(", ", setsubtract(keys(var.storage_copies), keys(var.storage)))}."
  }

  validation {
    condition     = alltrue([for copies in var.storage_copies : coalesce(copies, 0) > 0])
    error_message = "Each of storage_copies must be a number above 0, such as 2 for two mirrors."
  }
}

variable "image" {
  description = "The golden image: `name` of a template, or `source`, the path or URL of an OVA to upload."
  type = object({
    name   = optional(string)
    source = optional(string)
  })
  nullable = false

  validation {
    condition     = length(compact([var.image.name, var.image.source])) == 1
    error_message = "image takes exactly one of name (a template) and source (the path or URL of an OVA)."
  }

  # The provider tells an OVA by its last four characters.
  validation {
    condition     = var.image.source == null ? true : endswith(var.image.source, ".ova")
    error_message = "image.source must end in .ova, with no query string. `scripts/build-image --ova` builds one."
  }
}

variable "folder" {
  description = "An existing VM folder, such as \"labs/storage\", in which the fleet's own folder is made. Null means the datacenter's top level."
  type        = string
  default     = null
}

# The virtual hardware

variable "linked_clones" {
  description = "Whether boot disks are deltas on the template's disk. Data disks are always new."
  type        = bool
  default     = false
  nullable    = false

  # The provider would deploy full copies and say nothing.
  validation {
    condition     = !var.linked_clones || var.image.source == null
    error_message = "An uploaded OVA cannot give linked clones. Import it once as a template and set image.name, or set linked_clones = false."
  }
}

variable "boot_disk_gib" {
  description = "The boot disk's size, at least the image's. Null keeps a template's size, and assumes the stock image's for an upload."
  type        = number
  default     = null

  validation {
    condition     = var.boot_disk_gib == null ? true : var.boot_disk_gib >= 1 && floor(var.boot_disk_gib) == var.boot_disk_gib
    error_message = "boot_disk_gib must be a whole number from 1 up."
  }
}

variable "scsi_controllers" {
  description = "How many SCSI controllers, 1 to 4, a VM's data disks are spread over."
  type        = number
  default     = 4
  nullable    = false

  validation {
    condition     = contains(range(1, local.limits.scsi.most_controllers + 1), var.scsi_controllers)
    error_message = "scsi_controllers must be 1, 2, 3 or 4."
  }
}

variable "disk_provisioning" {
  description = "`thin`, or `eager` for thick data disks that are zeroed when they are made."
  type        = string
  default     = "thin"
  nullable    = false

  validation {
    condition     = contains(["thin", "eager"], var.disk_provisioning)
    error_message = "disk_provisioning must be \"thin\" or \"eager\"."
  }
}

variable "drs_rules" {
  description = "Whether DRS rules hold the VMs on their hosts. Turn it off on a cluster without a DRS licence."
  type        = bool
  default     = true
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

  validation {
    condition     = length(setsubtract(var.allow_outage_of, ["manager", "dns", "store"])) == 0
    error_message = "allow_outage_of takes \"manager\", \"dns\" and \"store\"."
  }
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
  description = "The command, as a list of arguments, for each hook that a blueprint may name."
  type        = map(list(string))
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for command in values(var.hooks) : try(length(command[0]) > 0, false)])
    error_message = "Each hook needs a program: { flush = [\"./flush.sh\", \"--all\"] }."
  }
}

variable "name_prefix" {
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
