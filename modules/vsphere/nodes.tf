# The provider can neither list a cluster's hosts nor find its datacenter, so hcilab is asked for what was left out.

data "local_command" "cluster" {
  count = length(var.nodes) == 0 || var.datacenter == null ? 1 : 0

  command   = var.hcilab
  arguments = concat(["image", "find-cluster"], formatlist("--datacenter=%s", var.datacenter[*]), ["--", var.cluster])

  lifecycle {
    postcondition {
      condition     = length(var.nodes) > 0 || length(jsondecode(self.stdout).nodes) > 0
      error_message = "The cluster \"${var.cluster}\" has no host that is connected, on and out of maintenance."
    }
  }
}

locals {
  found = one([for answer in data.local_command.cluster : jsondecode(answer.stdout)])

  datacenter = var.datacenter != null ? var.datacenter : local.found.datacenter
  nodes      = length(var.nodes) > 0 ? var.nodes : tolist(local.found.nodes)
}
