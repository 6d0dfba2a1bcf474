# scripts/build-image sets all of these. The defaults let `packer validate` run alone.

variable "base_disk" {
  description = "The qcow2 to start from. It is not changed."
  type        = string
  default     = "base.qcow2"
}

variable "base_name" {
  description = "What the manifest calls the base."
  type        = string
  default     = "debian-13"
}

variable "disk_mib" {
  description = "The virtual size of the base disk."
  type        = number
  default     = 8192
}

variable "payload" {
  description = "Files for the guest: hcilab-agent, and vdbench.zip with that feature."
  type        = list(string)
  default     = []
}

variable "features" {
  description = "Optional parts of the image."
  type        = list(string)
  default     = []

  validation {
    condition     = length([for feature in var.features : feature if !contains(["vdbench", "zfs"], feature)]) == 0
    error_message = "The features are vdbench and zfs."
  }
}

variable "commit" {
  description = "The commit that the manifest names."
  type        = string
  default     = "unknown"
}

variable "accelerator" {
  description = "kvm or tcg, as scripts/accelerator prints."
  type        = string
  default     = "tcg"
}

variable "online" {
  description = "Whether the guest may reach the network, to install packages."
  type        = bool
  default     = false
}

variable "timeout" {
  description = "How long the guest may take."
  type        = string
  default     = "20m"
}

variable "folder" {
  description = "An existing folder for the image, its manifest and the logs."
  type        = string
  default     = "."
}
