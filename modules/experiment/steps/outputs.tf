output "errors" {
  description = "What is wrong with the steps, their loads, their files and their actions."
  value = flatten([
    local.layout_errors, local.step_errors, local.entry_errors, local.workload_errors, local.expect_errors, local.file_errors,
    local.job_errors, local.idle_sweep_errors, local.verify_errors, local.chain_errors, local.action_errors,
    local.permission_errors, local.restore_errors, local.headline_errors, local.search_errors,
  ])
}

output "schedule" {
  description = "The cases in batches, and the order in which they run. Empty if a step names what does not exist, or is malformed."
  value       = { batches = local.batches, order = local.order }
}

output "actions" {
  description = "The kinds of action in use, the nodes that node actions affect, and the groups that must be able to move."
  value = {
    kinds         = toset(local.actions[*].do)
    nodes         = [for i, node in var.nodes : node if contains(local.affected_nodes, i)]
    mobile_groups = local.mobile_groups
  }
}
