variable "nodes" {
  description = "The nodes' names. Every VM runs on this machine, and without `cluster` a node is only a label."
  type        = list(string)
  default     = ["node-a", "node-b", "node-c", "node-d"]
  nullable    = false
}

variable "image" {
  description = "The golden image: `source` is the path of the qcow2, and a change of its content gives a new run. There is no library in which to look up a `name`."
  type = object({
    name   = optional(string)
    source = optional(string)
  })
  nullable = false

  validation {
    condition     = var.image.name == null && var.image.source != null
    error_message = "Give the image by its path alone: { source = \"images/hcilab.qcow2\" }."
  }
}

variable "storage" {
  description = "Folders for data disks, by storage class. Roles that name no class go to `default`, or else to `work_dir`."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(compact(values(var.storage))) == length(var.storage)
    error_message = "storage must map each class to a folder: { hdd_only = \"/mnt/hdd\" }."
  }
}

variable "cluster" {
  description = "`ceph` gives each node an OSD of a Ceph cluster on loopback, which holds the disks of the class `default`. Null keeps them in plain files."
  type        = string
  default     = null

  validation {
    condition     = var.cluster == null || var.cluster == "ceph"
    error_message = "cluster must be \"ceph\", or left out for plain files."
  }
}

variable "ceph" {
  description = "For `cluster = \"ceph\"`: how many `copies` of the data it keeps, and more `options` for its ceph.conf."
  type = object({
    copies  = optional(number, 2)
    options = optional(map(string), {})
  })
  default  = {}
  nullable = false

  validation {
    condition     = var.cluster != null || (var.ceph.copies == 2 && length(var.ceph.options) == 0)
    error_message = "ceph has no effect by itself. Add cluster = \"ceph\", or leave it out."
  }

  validation {
    condition     = contains([1, 2, 3, 4], var.ceph.copies)
    error_message = "ceph.copies must be 1, 2, 3 or 4."
  }

  validation {
    condition     = alltrue([for key, value in var.ceph.options : can(regex("^[a-z][a-z0-9_]*$", key)) && can(regex("^[\\w.,:/=+ -]+$", value))])
    error_message = "ceph.options takes Ceph's names with underscores, and plain values on one line: { osd_heartbeat_grace = 10 }."
  }

  validation {
    condition     = !anytrue([for key in keys(var.ceph.options) : can(regex("^(auth|cephx|ms_bind|public|cluster|mon_host|mon_dns|fsid|key|osd_pool_default_size|bluestore_block)|graylog", key))])
    error_message = "ceph.options cannot set addresses, keys, devices or the number of copies: the cluster stays on loopback, with cephx. For copies, set ceph.copies."
  }
}

variable "rbd_pools" {
  description = "Pools of existing Ceph clusters for data disks, by storage class: the `pool`, the paths of its `conf` and `keyring`, and the `user`. hcilab makes and removes only its own images there."
  type = map(object({
    pool    = string
    conf    = optional(string, "/etc/ceph/ceph.conf")
    keyring = string
    user    = optional(string, "admin")
  }))
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for pool in values(var.rbd_pools) : can(regex("^\\w[\\w.-]*$", pool.pool)) && can(regex("^\\w[\\w.-]*$", pool.user)) && !startswith(pool.user, "client.")])
    error_message = "In rbd_pools, give the pool's name alone, and the user without \"client.\": { default = { pool = \"bench\", user = \"hcilab\", keyring = \"hcilab.keyring\" } }."
  }

  validation {
    condition     = length(setintersection(keys(var.rbd_pools), concat(keys(var.storage), [for _ in var.cluster[*] : "default"]))) == 0
    error_message = "A storage class can be in only one place. Take it out of rbd_pools or of storage; `cluster` takes the class \"default\"."
  }
}

variable "accelerator" {
  description = "`kvm`, `tcg` (emulation), or `auto` for KVM where a boot probe passes."
  type        = string
  default     = "auto"
  nullable    = false

  validation {
    condition     = contains(["auto", "kvm", "tcg"], var.accelerator)
    error_message = "accelerator must be \"auto\", \"kvm\" or \"tcg\"."
  }
}

variable "scsi_controllers" {
  description = "How many SCSI controllers, 1 to 8, a VM's data disks are spread over."
  type        = number
  default     = 1
  nullable    = false

  validation {
    condition     = contains(range(1, local.limits.scsi.most_controllers + 1), var.scsi_controllers)
    error_message = "scsi_controllers must be a whole number from 1 to 8."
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
  description = "Your own S3 bucket, as this machine reaches it. A `proxy` or a temporary key is refused. Null has hcilab serve a store on loopback."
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

  validation {
    condition     = var.store == null ? true : can(regex("^https?://[^/@]+/?$", var.store.endpoint))
    error_message = "store.endpoint must be a URL with no path or user, such as https://s3.example.com:9000."
  }
}

variable "work_dir" {
  description = "The folder for boot disks, consoles and hcilab's own store. Labs may share one."
  type        = string
  default     = ".hcilab"
  nullable    = false

  validation {
    condition     = var.work_dir != ""
    error_message = "work_dir must name a folder."
  }
}

variable "ssh_keys" {
  description = "Public keys that may log in to the guests as root, through a loopback port. With none, sshd stays off."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "exporters" {
  description = "Turns on the Prometheus endpoints in every guest, through loopback ports."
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
  description = "Whether the blueprint may act on nodes. Here that touches only this run's VMs."
  type        = bool
  default     = false
  nullable    = false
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
