version: 1
name: nightly
description: Is the cluster as fast as it was?

# Each night's figures then come from VMs with the same history.
keep_fleet: false

sides:
  - {name: cluster, root: ../environments/nutanix}

blueprints:
  - {blueprint: four-corners}
  - {blueprint: oltp, params: {runtime: 15m, stagger: 2s}}
  - {blueprint: max-iops, params: {warmup: 30s, runtime: 90s}}
