# What a blueprint may ask of AHV. This module and `hcilab check --platform nutanix` read it.
features:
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
  controllers: 1
  most_controllers: 1
  max_target: 255
max_user_data: 128000 # Prism's limit, in base64 characters
