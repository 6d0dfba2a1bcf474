# A large fleet is made in two waves, so that a network on which no VM reaches the store costs only the first.
# Terraform goes on with a resource's other instances after one has failed, so each wave is a resource.

locals {
  first_vms = { for key, vm in module.experiment.vms : key => vm if contains(module.experiment.first_wave, key) }
  later_vms = { for key, vm in module.experiment.vms : key => vm if !contains(module.experiment.first_wave, key) }

  # Each VM, with the hosts that it is on and its data disks as "<target> <container>".
  made = merge(
    {
      for key, vm in merge(nutanix_virtual_machine_v2.first, nutanix_virtual_machine_v2.vm) : key => {
        id    = vm.id
        name  = vm.name
        hosts = vm.host[*].ext_id
        disks = [
          for disk in vm.disks : "${disk.disk_address[0].index} ${join("", flatten(disk.backing_info[*].vm_disk[*].storage_container[*].ext_id))}"
          if disk.disk_address[0].index != 0
        ]
      }
    },
    {
      for key, vm in merge(nutanix_virtual_machine.first, nutanix_virtual_machine.vm) : key => {
        id    = vm.id
        name  = vm.name
        hosts = [] # none is pinned
        disks = [
          for disk in vm.disk_list :
          "${disk.device_properties[0].disk_address.device_index} ${join("", flatten(disk.storage_config[*].storage_container_reference[*].uuid))}"
          if disk.device_properties[0].device_type == "DISK" && disk.device_properties[0].disk_address.device_index != "0"
        ]
      }
    },
  )
}

module "arrival" {
  source = "../arrival"

  vms      = [for key in module.experiment.first_wave : key if var.wait]
  fleet_id = module.experiment.fleet_id
  plan_gz  = module.experiment.first_plan_gz
  store    = local.store
  platform = { kind = "nutanix", settings = local.driver_settings }
  hcilab   = var.hcilab

  depends_on = [nutanix_virtual_machine_v2.first, nutanix_virtual_machine.first]
}
