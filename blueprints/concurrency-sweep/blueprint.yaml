# yaml-language-server: $schema=../schema.json
version: 1
name: concurrency-sweep
description: At what total concurrency does random read throughput peak?

params:
  cpus: 2
  memory: 2GiB
  vms: 8
  disk_size: 8GiB
  depths: 1, 2, 4, 8, 16, 24, 32, 48, 72   # of each VM: 8 to 576 in all
  warmup: 30s
  runtime: 2m

groups:
  vms:
    count: "${vms}"
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 4, size: "${disk_size}"}

workloads:
  read: {tool: fio, file: read.fio}

phases:
  - {name: fill, prefill: [vms]}
  - name: sweep
    sweep: {depth: "${depths}"}
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - group: vms
        workload: read
        headline: [rate, concurrency, mean_ms, scalability]
