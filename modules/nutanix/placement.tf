# Pins VMs to hosts, and keeps groups apart. Prism takes both as policies between categories; the
# host that a request to create a VM names is not known to be honoured. pace.tf explains the provisioners.

locals {
  pin_key   = "hcilab-pin"
  apart_key = "hcilab-apart"
}

resource "nutanix_category_v2" "pin" {
  for_each = local.pinned_nodes

  key         = local.pin_key
  value       = "${local.fleet}-node-${index(local.nodes, each.key)}"
  description = "The VMs of ${local.fleet} on ${each.key}"

  provisioner "local-exec" {
    quiet       = true
    on_failure  = continue
    interpreter = ["sleep"]
    command     = local.many_categories ? "14" : "0"
  }

  provisioner "local-exec" {
    when        = destroy
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "categories 2"
  }

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}

resource "nutanix_vm_host_affinity_policy_v2" "pin" {
  for_each = local.pinned_nodes

  name            = nutanix_category_v2.pin[each.key].value
  description     = "Keeps VMs of ${local.fleet} on ${each.key}"
  vm_categories   = [nutanix_category_v2.pin[each.key].id]
  host_categories = lookup(local.host_categories, each.key, [])

  depends_on = [terraform_data.queued, terraform_data.tagging]

  provisioner "local-exec" {
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "policies ${local.many_policies ? 1 : 0}"
  }

  provisioner "local-exec" {
    when        = destroy
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "policies 1"
  }

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}

# Prism accepts a policy that matches no host. This is no postcondition, which would bury the error
# of a failed task under errors of its own.
locals {
  loose_pins = [
    for node, policy in nutanix_vm_host_affinity_policy_v2.pin :
    "The policy that pins VMs to ${node} matches ${policy.num_hosts} hosts, not one." if policy.num_hosts != 1
  ]
}

resource "terraform_data" "pinned" {
  triggers_replace = [for policy in nutanix_vm_host_affinity_policy_v2.pin : policy.id]

  lifecycle {
    precondition {
      condition     = length(local.loose_pins) == 0
      error_message = "${join(" ", local.loose_pins)} Run `hcilab tag-hosts --cluster ${local.cluster_word}`, and apply again."
    }
  }
}

# An anti-affinity policy wants each of its VMs on a host of its own, and a VM obeys only one such
# policy. So a group's rule takes one VM from each node that the group and those it names occupy,
# leaving those that an earlier rule took and those that the blueprint moves or leaves unpinned.
# The pins hold the rest, in a rule or not.
locals {
  unruled_groups = setunion(module.experiment.actions.mobile_groups, local.unpinned)
  ruled_groups   = [for name, group in module.experiment.groups : name if length(group.anti_affinity) > 0]

  rule_candidates = {
    for name in local.ruled_groups : name => {
      for key in flatten([for g in distinct(concat([name], module.experiment.groups[name].anti_affinity)) : module.experiment.groups[g].vms]) :
      module.experiment.vms[key].node => key... if !contains(local.unruled_groups, module.experiment.vms[key].group)
    }
  }
  rules_wanting = transpose({ for name, by_node in local.rule_candidates : name => [for keys in by_node : keys[0]] })
  rule_members  = { for key, rules in local.rules_wanting : sort(rules)[0] => key... }
  rules         = { for name, members in local.rule_members : name => members if length(members) > 1 }
  rules_of      = transpose(local.rules)
}

resource "nutanix_category_v2" "apart" {
  for_each = local.rules

  key         = local.apart_key
  value       = "${local.fleet}-${each.key}"
  description = "VMs of ${local.fleet} that never share a host"

  provisioner "local-exec" {
    quiet       = true
    on_failure  = continue
    interpreter = ["sleep"]
    command     = local.many_categories ? "14" : "0"
  }

  provisioner "local-exec" {
    when        = destroy
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "categories 2"
  }

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}

resource "nutanix_vm_anti_affinity_policy_v2" "apart" {
  for_each = local.rules

  name        = nutanix_category_v2.apart[each.key].value
  description = "Keeps ${each.key} apart from ${join(", ", module.experiment.groups[each.key].anti_affinity)}"
  categories  = [nutanix_category_v2.apart[each.key].id]

  depends_on = [terraform_data.queued]

  provisioner "local-exec" {
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "policies ${local.many_policies ? 1 : 0}"
  }

  provisioner "local-exec" {
    when        = destroy
    quiet       = true
    on_failure  = continue
    interpreter = ["sh", "${path.module}/turn.sh"]
    command     = "policies 1"
  }

  lifecycle {
    replace_triggered_by = [terraform_data.fleet]
  }
}
