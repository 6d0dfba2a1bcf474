# yaml-language-server: $schema=../schema.json
version: 1
name: smoke
description: Does the lab work? Two small VMs fill their disks, run a mixed load and sweep the queue depth.

params:
  disk_size: 128MiB   # of one VM's two disks together
  mixed_time: 15s
  sweep_time: 6s      # for each depth
  depths: 1, 4, 16

groups:
  vms:
    count: 2
    cpus: 1
    memory: 1GiB
    disks:
      data: {count: 2, total_size: "${disk_size}"}

workloads:
  mixed: {tool: fio, file: mixed.fio}
  read: {tool: fio, file: read.fio}

phases:
  - name: fill
    prefill: [vms]

  - name: mixed
    warmup: 3s
    duration: "${mixed_time}"
    run:
      # So low that an emulated CPU on a busy laptop meets it: a miss means that I/O has all but stopped.
      - {group: vms, workload: mixed, expect: [{min_iops: 10}]}

  - name: depth
    sweep: {depth: "${depths}"}
    warmup: 1s
    duration: "${sweep_time}"
    run:
      - {group: vms, workload: read}
