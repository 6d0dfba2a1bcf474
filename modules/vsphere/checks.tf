locals {
  unmapped_classes = setsubtract(local.classes_in_use, keys(var.storage))
  nodes_by_host    = { for node, id in local.host_ids : id => node... }
  repeated_hosts   = [for names in local.nodes_by_host : join(" and ", names) if length(names) > 1]

  long_names = [for key in keys(local.vms) : key if length("${var.name_prefix}-00000000-${key}") > 63]
}

# Stands for the fleet. It refuses, once and not for each VM, what vSphere cannot
# build, and it replaces the things that the provider would only rename.
resource "terraform_data" "fleet" {
  input            = local.likely_free_bytes
  triggers_replace = module.experiment.fleet_id

  depends_on = [terraform_data.preflight]

  lifecycle {
    ignore_changes = [input]

    precondition {
      condition     = length(local.unmapped_classes) == 0
      error_message = "The blueprint uses storage classes that the input storage does not map to a datastore: ${join(", ", local.unmapped_classes)}."
    }

    precondition {
      condition     = length(local.repeated_hosts) == 0
      error_message = "nodes names one host twice: ${join("; ", local.repeated_hosts)}."
    }

    precondition {
      condition     = length(setsubtract(keys(var.bmcs), local.nodes)) == 0
      error_message = "bmcs names hosts that are not in nodes: ${join(", ", setsubtract(keys(var.bmcs), local.nodes))}."
    }

    precondition {
      condition     = length(local.long_names) == 0
      error_message = "A host name has at most 63 characters. Shorten name_prefix, or the group's name in: ${join(", ", local.long_names)}."
    }

    # The input is the space that there was when the fleet was planned. A fleet that has none on record is not judged.
    postcondition {
      condition     = self.input == null ? true : alltrue([for class, free in self.input : free >= local.least_free_bytes[class]])
      error_message = join("\n", concat([for class, free in coalesce(self.input, {}) : format(local.no_space[class], free / local.gib) if free < local.least_free_bytes[class]], [local.space_advice]))
    }
  }
}
