# A large fleet is made in two waves, so that a network on which no VM reaches the store costs only the first.
# Terraform goes on with a resource's other instances after one has failed, so each wave is a resource.

locals {
  first_vms = { for key, vm in module.experiment.vms : key => vm if contains(module.experiment.first_wave, key) }
  later_vms = { for key, vm in module.experiment.vms : key => vm if !contains(module.experiment.first_wave, key) }

  made = merge(nutanix_virtual_machine_v2.first, nutanix_virtual_machine_v2.vm)
}

module "arrival" {
  source = "../arrival"

  vms      = [for key in module.experiment.first_wave : key if var.wait]
  fleet_id = module.experiment.fleet_id
  plan_gz  = module.experiment.first_plan_gz
  store    = local.store
  platform = { kind = "nutanix", settings = local.driver_settings }
  hcilab   = var.hcilab

  depends_on = [nutanix_virtual_machine_v2.first]
}
