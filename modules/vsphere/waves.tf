# A large fleet is made in two waves, so that a network on which no VM reaches the store costs only the first.
# Terraform goes on with a resource's other instances after one has failed, so each wave is a resource.

locals {
  first_vms = { for key, vm in module.experiment.vms : key => vm if contains(module.experiment.first_wave, key) }
  later_vms = { for key, vm in module.experiment.vms : key => vm if !contains(module.experiment.first_wave, key) }

  made = {
    for key, vm in merge(vsphere_virtual_machine.first, vsphere_virtual_machine.this) :
    key => { id = vm.id, name = vm.name, host_system_id = vm.host_system_id }
  }

  driver_settings = merge({ cluster = data.vsphere_compute_cluster.this.id }, { for node, id in local.host_ids : "host.${node}" => id })
}

module "arrival" {
  source = "../arrival"

  vms      = [for key in module.experiment.first_wave : key if var.wait]
  fleet_id = module.experiment.fleet_id
  plan_gz  = module.experiment.first_plan_gz
  store    = local.store
  platform = { kind = "vsphere", settings = local.driver_settings }
  hcilab   = var.hcilab

  depends_on = [vsphere_virtual_machine.first]
}
