version: 1
name: wide
description: The same small VMs on every node.
params:
  per_node: 1
  disk_size: 1GiB
accept: [unwritten-blocks]
groups:
  vm:
    per_node: "${per_node}"
    cpus: 1
    memory: 1GiB
    disks:
      data: {count: 2, size: "${disk_size}"}
workloads:
  read: {tool: fio, file: read.fio}
phases:
  - name: read
    duration: 30s
    run:
      - {group: vm, workload: read}
