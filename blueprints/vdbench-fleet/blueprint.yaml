# yaml-language-server: $schema=../schema.json
version: 1
name: vdbench-fleet
description: What does the whole cluster deliver when every node runs one vdbench parameter file?

params:
  vms_per_node: 1
  cpus: 4
  memory: 8GiB
  disks: 6
  disk_size: 32GiB
  block: 8k          # these three go into fleet.vdb
  read_percent: 70
  threads: 16        # for each disk
  warmup: 5m
  runtime: 15m

groups:
  vms:
    per_node: "${vms_per_node}"
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: "${disks}", size: "${disk_size}"}

workloads:
  vdbench: {tool: vdbench, file: fleet.vdb}

phases:
  - name: fill
    prefill: [vms]

  - name: load
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - {group: vms, workload: vdbench, headline: [rate, throughput, mean_ms, p99_ms, vms]}
