version: 1
name: free
description: Two VMs that are free to move, and on the node of one of them a third that may be pinned.
params:
  pin: true
accept: [unwritten-blocks]
groups:
  free:
    nodes: [1, 2]
    pinned: false
    anti_affinity: [free]
    cpus: 1
    memory: 1GiB
    disks:
      data: {size: 64MiB}
      log: {size: 32MiB, storage: hdd_only}
  held:
    nodes: [1]
    pinned: "${pin}"
    cpus: 2
    memory: 1GiB
workloads:
  read: {tool: fio, file: read.fio}
phases:
  - name: read
    duration: 2s
    run:
      - {group: free, workload: read, rate: 50}
