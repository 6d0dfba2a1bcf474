# The modules that take these declare their types.

output "errors" {
  description = "What is wrong with the YAML, its keys and its values. With any but a baseline's or an input's, there are no groups, phases or cases."
  value = flatten([
    local.yaml_errors, local.shape_errors, local.param_errors, local.sweep_errors, local.value_errors,
    local.baseline_errors, local.input_errors, local.group_errors,
  ])
}

output "path" {
  description = "The path of blueprint.yaml."
  value       = local.yaml_paths.blueprint
}

output "blueprint" {
  description = "Its name, description, accepted findings and text, and the params that are in force."
  value = {
    name        = local.document.name
    description = trimspace(local.document.description)
    accept      = distinct(local.document.accept)
    text        = lookup(local.yaml_texts, "blueprint", "")
    params      = local.params
  }
}

output "hardware" {
  description = "The groups, the features that the blueprint requires, and the names that a disk role cannot have."
  value = {
    groups         = local.groups
    requires       = local.requires
    variable_names = toset(concat(keys(local.params), flatten(local.swept_names)))
  }
}

output "work" {
  description = "The phases, their cases in batches, and the names of the workloads."
  value       = { phases = local.sound_phases, batches = local.batches, workloads = keys(local.document.workloads) }
}

output "files" {
  description = "The text of each file, what each job file says, and the errors of reading them."
  value       = { texts = local.files, jobs = local.job_files, errors = local.file_errors }
}

output "quantities" {
  description = "The timeouts in seconds, and the node limits in bytes per second."
  value       = { timeouts = local.timeouts, node_limits = local.node_limits }
}
