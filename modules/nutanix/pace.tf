# Keeps what the module makes and deletes within the limits of the smallest Prism Central, for a fleet
# of any size and a -parallelism of up to 20.
#
# Each operation has a limit for a second: 2 for policies, and 5 for categories, VMs and power. The
# provider tries a request six times in 12 s, so one fails only if six times the limit are served
# in that time: 12, or 30. Terraform cannot order a resource's instances. But a provisioner keeps its
# instance's place among the 20, so what is next in line starts no sooner than the provisioner ends.
#
#   Deleting     Each waits for its turn first, at half the limit, so no second is ever over it.
#   Categories   Each keeps its place for longer than a request is tried: 19 others at most.
#   VMs, power   The 19 others, and one for each turn. A VM takes 5 s or more, which leaves time for 10.
#   Policies     20 at once are too many already. So `queue` takes all the places first, and from then
#                on each is given up in a turn, at half the limit.
#
# Nothing waits to be made if there are too few of its kind to fill five of the six seconds.

locals {
  many_policies   = max(length(local.pinned_nodes), length(local.rules)) > 10
  many_categories = length(local.pinned_nodes) + length(local.rules) > 25
  many_vms        = length(module.experiment.vms) > 25
}

resource "terraform_data" "queue" {
  count = local.many_policies ? 20 : 0

  triggers_replace = [values(nutanix_category_v2.pin)[*].id, values(nutanix_category_v2.apart)[*].id]

  provisioner "local-exec" {
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "policies 1"
  }
}

# Starts with the queue, and holds the policies back until that stands.
resource "terraform_data" "queued" {
  count = local.many_policies ? 1 : 0

  triggers_replace = [values(nutanix_category_v2.pin)[*].id, values(nutanix_category_v2.apart)[*].id]

  provisioner "local-exec" {
    quiet       = true
    on_failure  = continue
    interpreter = ["sleep"]
    command     = "1"
  }
}
