# The provider can neither list a cluster's hosts nor find its datacenter, so hcilab is asked for what was left out.

data "local_command" "cluster" {
  count = var.nodes == null || var.datacenter == null ? 1 : 0

  command   = var.hcilab
  arguments = concat(["find-cluster"], formatlist("--datacenter=%s", var.datacenter[*]), ["--", var.cluster])

  lifecycle {
    postcondition {
      condition     = var.nodes != null || length(jsondecode(self.stdout).nodes) > 0
      error_message = "The cluster \"${var.cluster}\" has no host that is connected, on and out of maintenance."
    }
  }
}

locals {
  found = one([for answer in data.local_command.cluster : jsondecode(answer.stdout)])

  datacenter = var.datacenter != null ? var.datacenter : local.found.datacenter
  nodes      = var.nodes != null ? var.nodes : tolist(local.found.nodes)
}
