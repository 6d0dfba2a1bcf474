# yaml-language-server: $schema=../schema.json
version: 1
name: compressibility
description: How does throughput depend on how well the data compresses?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 16GiB
  block: 64k
  depth: 8   # on each disk
  repeats: 3

groups:
  vms:
    per_node: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 4, size: "${disk_size}"}

workloads:
  write: {tool: fio, file: "write-${compressible}.fio"}
  read: {tool: fio, file: read.fio}
  check: {tool: script, file: check.sh}

phases:
  # So that the first write, like the rest, replaces data.
  - {name: fill, prefill: [vms]}
  - name: data
    sweep: {compressible: [0, 25, 50, 75]}
    baseline: {compressible: 0}
    repeat: "${repeats}"
    steps:   # no durations: each covers the disks once
      - {name: write, run: [{group: vms, workload: write, headline: [throughput]}]}
      - {name: read, run: [{group: vms, workload: read, headline: [throughput]}]}
      - {name: check, run: [{group: vms, workload: check, headline: ["metric:compressed_away"]}]}
