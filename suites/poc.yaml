version: 1
name: poc
description: Which cluster carries more load within a latency limit, and which comes better through a failure?

# Three runs of each show how far they differ by chance.
rounds: 3

sides:
  - {name: nutanix, root: ../environments/nutanix}
  - {name: vsphere, root: ../environments/vsphere}

blueprints:
  - {blueprint: max-iops}
  - {blueprint: pg-max-tps}
  - {blueprint: oltp, params: {runtime: 30m}}
  - {blueprint: db-colocation}
  - {blueprint: snapshot-impact}
  # This cuts a node's power, so each root needs allow_node_actions and bmcs.
  - {blueprint: node-failure}
