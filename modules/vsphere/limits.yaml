# What a blueprint may ask of vSphere. This module and `hcilab check --platform vsphere` read it.
features:
  - lsi-controller
  - cluster_ready
  - vm_power_off
  - vm_power_on
  - vm_migrate
  - vm_snapshot
  - node_enter_maintenance
  - node_exit_maintenance
  - node_power_off
  - node_power_on
memory_step_mib: 4
scsi:
  controllers: 4 # unless scsi_controllers says otherwise
  most_controllers: 4
  max_target: 15
  reserved_targets: [7] # the controller itself
  size_step_mib: 1024
max_user_data: 65536 # of one guestinfo value
