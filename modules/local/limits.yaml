# What a blueprint may ask of local VMs. This module and `hcilab check --platform local` read it.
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
scsi:
  controllers: 1 # unless scsi_controllers says otherwise
  most_controllers: 8
  lsi_ports: 8 # of QEMU's LSI SAS controller
max_user_data: 160000 # it reaches hcilab in one environment variable, which Linux caps at 128 KiB
