version: 1
name: apart
description: Two groups on three nodes, with both kinds of anti-affinity, two storage classes and many disks.
params:
  runtime: 30s
accept: [unwritten-blocks]
groups:
  db:
    nodes: [0]
    per_node: 2
    cpus: 4
    memory: 2GiB
    disks:
      data: {count: 32, size: 2GiB}
      log: {count: 2, size: 1GiB, storage: hdd_only}
  scan:
    nodes: [1, 2]
    per_node: 1
    anti_affinity: [db, scan]
    cpus: 2
    memory: 1GiB
    disks:
      data: {count: 1, size: 3GiB}
workloads:
  read: {tool: fio, file: read.fio}
phases:
  - name: read
    duration: "${runtime}"
    run:
      - {group: db, workload: read}
      - {group: scan, workload: read}
