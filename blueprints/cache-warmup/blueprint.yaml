# yaml-language-server: $schema=../schema.json
version: 1
name: cache-warmup
description: How many passes of random reads does the cache need to hold a working set?

params:
  cpus: 4
  memory: 4GiB
  working_set: 32GiB
  passes: 1, 2, 3, 4, 5, 6
  depth: 8   # on each disk

groups:
  vm:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 4, total_size: "${working_set}"}

workloads:
  read: {tool: fio, file: read.fio}

phases:
  - {name: fill, prefill: [vm]}
  - name: warm   # no duration: each step reads as many bytes as the working set holds
    sweep: {pass: "${passes}"}
    baseline: {pass: 1}
    run:
      - group: vm
        workload: read
        headline: [rate, mean_ms, passes, coverage]
