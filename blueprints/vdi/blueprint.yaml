# yaml-language-server: $schema=../schema.json
version: 1
name: vdi
description: What latency do virtual desktops see as more of them share a node?

params:
  cpus: 1
  memory: 1GiB
  disk_size: 10GiB
  desktops_per_node: 100
  densities: 25, 50, 75, 100   # busy desktops on each node, up to desktops_per_node
  iops: 12                     # of each desktop: 8 is light work and 26 heavy
  p99_ms: 100                  # response time, from when each operation was due
  worst_ms: 2000               # a stall too rare to move p99 still fails
  warmup: 2m
  runtime: 15m

groups:
  desktop:
    per_node: "${desktops_per_node}"
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {size: "${disk_size}"}

workloads:
  desktop: {tool: fio, file: desktop.fio}

phases:
  - {name: fill, prefill: [desktop]}
  - name: density
    sweep: {per_node: "${densities}"}
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - group: desktop
        workload: desktop
        rate: "${iops}"
        active_per_node: "${per_node}"
        expect: [{max_p99_ms: "${p99_ms}", max_max_ms: "${worst_ms}"}]
        headline: [mean_ms, p99_ms, rate, vms]
