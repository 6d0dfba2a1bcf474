locals {
  # Where the bucket is, which is no secret.
  bucket_path = nonsensitive(join("/", compact([local.store.bucket, trim(coalesce(local.store.prefix, "/"), "/")])))
  results_url = "s3://${local.bucket_path}/runs/${module.experiment.run_id}"

  watch = (local.own_store
    ? "${var.hcilab} watch ${local.results_url} --endpoint-url ${nonsensitive(local.store.endpoint)}"
    : "${var.hcilab} watch ${module.experiment.run_id} --store '${local.store_file}'"
  )
}

output "vms" {
  description = "Each VM as planned, with its host `name` and its `id`: the folder that holds its console.log and qmp.sock."
  value = {
    for key, vm in module.experiment.vms : key => merge(vm, {
      name = "${var.name_prefix}-${module.experiment.fleet_id}-${key}"
      id   = local.vm_dirs[key]
    })
  }
}

# Generated from here on by `go test ./modules -update`: DO NOT EDIT. See modules/shared.hcl.

output "fleet_id" {
  description = "Eight hex digits that are part of every name on the platform."
  value       = module.experiment.fleet_id
}

output "run_id" {
  description = "The run's id, which is never used again."
  value       = module.experiment.run_id
}

output "footprint" {
  description = "VMs, vCPUs, memory and data disks, in all and per node, and the least running time. Known at plan time."
  value       = module.experiment.footprint
}

output "affected_nodes" {
  description = "The nodes that the blueprint puts into maintenance or powers off. Known at plan time."
  value       = module.experiment.actions.nodes
}

output "results_url" {
  description = "The run's folder in the bucket."
  value       = local.results_url
}

output "store_file" {
  description = "The address and key of hcilab's own store, for `hcilab --store`; null with your own bucket."
  value       = local.store_file
}

output "report" {
  description = "The path of the fetched report; null without `wait`."
  value       = module.wait.report
}

output "next" {
  description = "The command to run next."
  value       = var.wait ? "terraform destroy" : local.watch
}
