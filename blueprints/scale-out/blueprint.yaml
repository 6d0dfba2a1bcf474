# yaml-language-server: $schema=../schema.json
version: 1
name: scale-out
description: How do IOPS and latency move as VMs with one outstanding read each are added?

params:
  cpus: 1
  memory: 1GiB
  disk_size: 8GiB
  vms_per_node: 12
  stages: 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12   # loaded VMs on each node, up to vms_per_node
  runtime: 5m                                     # for each stage

groups:
  vms:
    per_node: "${vms_per_node}"
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {size: "${disk_size}"}

workloads:
  read: {tool: fio, file: read.fio}

phases:
  - {name: fill, prefill: [vms]}
  - name: alone
    duration: "${runtime}"
    run: [{group: vms, workload: read, active: 1, headline: &figures [rate, concurrency, mean_ms, p99_ms]}]
  - name: scale
    sweep: {per_node: "${stages}"}
    duration: "${runtime}"
    run: [{group: vms, workload: read, active_per_node: "${per_node}", headline: *figures}]
