# yaml-language-server: $schema=../schema.json
version: 1
name: max-iops
description: What is the most IOPS that the cluster delivers within a latency limit?

params:
  p99_ms: 5         # response time, over all VMs
  lowest: 200       # IOPS of each VM
  highest: 200000
  block: 8k
  read_percent: 70
  vms_per_node: 2
  cpus: 4
  memory: 4GiB
  disks: 4
  disk_size: 32GiB
  depth: 64         # on each disk: room for bursts, and not a load
  warmup: 1m        # of each trial
  runtime: 3m

groups:
  vms:
    per_node: "${vms_per_node}"
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: "${disks}", size: "${disk_size}"}

workloads:
  mixed: {tool: fio, file: mixed.fio}

phases:
  - {name: fill, prefill: [vms]}
  - name: limit
    warmup: "${warmup}"
    duration: "${runtime}"
    search:
      rate: ["${lowest}", "${highest}"]
      hold: {max_p99_ms: "${p99_ms}"}
    run:
      - {group: vms, workload: mixed}
