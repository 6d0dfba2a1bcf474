# What hcilab needs to act on the fleet and to watch the cluster. internal/platform/nutanix reads it.

locals {
  driver_settings = merge(
    { cluster = local.cluster.ext_id, fleet = local.fleet },
    { for node, id in local.host_ids : "host.${node}" => id },
    { for node, category in nutanix_category_v2.pin : "pin.${node}" => category.id },
    { for group in local.unpinned : "unpinned.${group}" => "true" },
  )

  platform = {
    kind               = "nutanix"
    vms                = { for key, vm in local.made : key => vm.id }
    settings           = local.driver_settings
    must_place         = length(local.unpinned) > 0
    storage            = distinct([for class in local.classes : lookup(var.storage, class, "")])
    allow_node_actions = var.allow_node_actions
    allow_outage_of    = var.allow_outage_of
    bmcs               = var.bmcs
    hooks              = var.hooks
  }
}

# A recovery point outlives its VM, and Terraform did not make it. A kept fleet's next run starts without them too.
resource "terraform_data" "snapshots" {
  count = contains(module.experiment.actions.kinds, "vm_snapshot") ? 1 : 0

  input            = { hcilab = var.hcilab, fleet = local.fleet }
  triggers_replace = module.experiment.run_id

  depends_on = [terraform_data.placed]

  provisioner "local-exec" {
    when        = destroy
    interpreter = [self.input.hcilab, "delete-snapshots"]
    command     = self.input.fleet
  }
}
