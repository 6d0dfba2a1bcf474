version: 1
name: faults
description: A snapshot, a migration there and back, and a host's maintenance, under a light load.
params:
  block: 4k
accept: [unwritten-blocks]
groups:
  vm:
    nodes: [0, 1]
    anti_affinity: [vm]
    disks:
      data: {size: 16MiB}
workloads:
  read: {tool: fio, file: read.fio}
phases:
  - name: upkeep
    duration: 35s # longer than one of Prism's samples
    run: [{group: vm, workload: read}]
    actions:
      - at: 1s
        chain:
          - {name: snap, do: vm_snapshot, group: vm}
          - {name: away, do: vm_migrate, group: vm, active: 1, to: 2}
          - {name: back, do: vm_migrate, group: vm, active: 1, to: 0}
          - {name: empty, do: node_enter_maintenance, nodes: [0]}
          - {name: return, do: node_exit_maintenance, nodes: [0], wait_for: cluster_ready}
