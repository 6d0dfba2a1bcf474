variable "work_dir" {
  description = "The folder in which the store gets a folder of its own."
  type        = string
  default     = ".hcilab"
  nullable    = false

  validation {
    condition     = var.work_dir != ""
    error_message = "work_dir must name a folder."
  }
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

variable "hcilab" {
  description = "The hcilab program: a path, or a name on PATH."
  type        = string
  default     = "hcilab"
  nullable    = false
}
