variable "blueprint" {
  description = "The folder that holds blueprint.yaml and its job files."
  type        = string
}

variable "params" {
  description = "Overrides for the blueprint's params. These win over params_file."
  type        = map(string)
}

variable "params_file" {
  description = "A YAML file that maps params to values, or null."
  type        = string
}

variable "timeouts" {
  description = "Durations by name, held to the blueprint's spelling."
  type        = map(string)
}

variable "node_limits" {
  description = "Sizes per second by name, held to the blueprint's spelling."
  type        = map(string)
}
