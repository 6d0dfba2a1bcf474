# Plans a blueprint for a cluster that does not exist, and that allows every action.

locals {
  nodes  = [for n in range(var.node_count) : "node-${n}"]
  schema = jsondecode(file("${path.module}/../../blueprints/schema.json"))["$defs"]

  # The planner's own addresses, and the user-data that the strictest platform takes.
  any_platform = yamlencode({
    features      = flatten([for words in [local.schema.feature, local.schema.deed, local.schema.wait_for] : try(words.anyOf[0], words).enum])
    scsi          = { most_controllers = 16 }
    max_user_data = min([for limits in fileset(path.module, "../*/limits.yaml") : yamldecode(file("${path.module}/${limits}")).max_user_data]...)
  })
  limits = yamldecode(var.platform == null ? local.any_platform : file("${path.module}/../${var.platform}/limits.yaml"))

  # Which hooks exist is the operator's affair, so every word of the blueprint passes for one.
  # The planner says what is wrong with a file that cannot be read.
  hooks = try(regexall("[\\w-]+", file("${var.blueprint}/blueprint.yaml")), [])
}

module "experiment" {
  source = "../experiment"

  blueprint   = var.blueprint
  params      = var.params
  params_file = var.params_file
  nodes       = local.nodes
  store       = { endpoint = "https://s3.example.com", bucket = "bench", access_key = "key", secret_key = "secret" }
  operator    = { present = true, allow_node_actions = true, powered_nodes = local.nodes, hooks = local.hooks }

  platform      = merge(local.limits, { name = coalesce(var.platform, "any") })
  scsi          = merge(local.limits.scsi, { for count in [var.scsi_controllers] : "controllers" => count if count != null })
  max_user_data = local.limits.max_user_data
}
