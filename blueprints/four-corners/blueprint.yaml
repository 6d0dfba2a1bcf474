# yaml-language-server: $schema=../schema.json
version: 1
name: four-corners
description: What are the cluster's peaks for random and sequential reads and writes?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 2GiB
  depth: 128        # on each of the 6 disks
  warmup: 300s      # once, before the first corner
  runtime: 60s      # for each corner

groups:
  vms:
    per_node: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 6, size: "${disk_size}"}

workloads:
  random-read: {tool: fio, file: random-read.fio}
  sequential-read: {tool: fio, file: sequential-read.fio}
  random-write: {tool: fio, file: random-write.fio}
  sequential-write: {tool: fio, file: sequential-write.fio}

phases:
  - {name: fill, prefill: [vms]}
  # Reads come first, so that they do not meet the background work that writes leave behind.
  - name: corners
    steps:
      - name: 8k-read
        warmup: "${warmup}"
        duration: "${runtime}"
        run: [{group: vms, workload: random-read, headline: &figures [rate, throughput, mean_ms, p99_ms]}]
      - {name: 1m-read, duration: "${runtime}", run: [{group: vms, workload: sequential-read, headline: *figures}]}
      - {name: 8k-write, duration: "${runtime}", run: [{group: vms, workload: random-write, headline: *figures}]}
      - {name: 1m-write, duration: "${runtime}", run: [{group: vms, workload: sequential-write, headline: *figures}]}
