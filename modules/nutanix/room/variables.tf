variable "hosts" {
  description = "By node: its id, the bytes of memory that it has for all guests, and those that the fleet needs."
  type        = map(object({ id = string, memory = number, need = number }))
}

variable "containers" {
  description = "By name, in physical bytes: what the fleet needs, what it may take of the free space, and what the container holds."
  type        = map(object({ id = string, copies = number, need = number, free = number, used = number }))
}

variable "residents" {
  description = "The cluster's VMs. The fleet is empty for one of none, and the host for one that is off."
  type = list(object({
    fleet  = string
    host   = string
    memory = number
    disks  = list(object({ container = string, bytes = number }))
  }))
}

variable "yielding" {
  description = "The fleets whose memory and space this one may count on."
  type        = set(string)
}
