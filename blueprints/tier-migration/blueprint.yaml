# yaml-language-server: $schema=../schema.json
version: 1
name: tier-migration
description: How long until data that was written to the slow tier is promoted by being read?

params:
  cpus: 2
  memory: 2GiB
  storage: tiered   # a class where sequential writes go to HDD and hot data is promoted
  disk_size: 4GiB
  blocks: 16k, 32k, 64k
  depth: 8          # on each disk
  runtime: 15m

groups:
  vm:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 2, size: "${disk_size}", storage: "${storage}"}

workloads:
  read: {tool: fio, file: read.fio}

phases:
  - name: promote
    sweep: {block: "${blocks}"}
    steps:
      # Zeros free the blocks that the last round promoted, so the fill lands on the slow tier again.
      - {name: free, prefill: [vm], data: zeros}
      - {name: fill, prefill: [vm]}
      - {name: read, duration: "${runtime}", run: [{group: vm, workload: read, headline: [time_to_steady, rate, mean_ms]}]}
