# yaml-language-server: $schema=../schema.json
version: 1
name: hotspot
description: Does a skewed load settle sooner than a uniform one?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 128GiB
  distributions: random, pareto:0.8, zipf:1.2   # as fio's random_distribution; random is uniform
  depth: 8                                      # on each disk
  runtime: 30m

groups:
  vm:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 4, size: "${disk_size}"}

workloads:
  read: {tool: fio, file: read.fio}

phases:
  - name: skew
    sweep: {distribution: "${distributions}"}
    baseline: {distribution: random}
    steps:
      # Writing everything again keeps one distribution from warming the cache for the next.
      - {name: fill, prefill: [vm]}
      # No warm-up: the settling is what is measured.
      - {name: read, duration: "${runtime}", run: [{group: vm, workload: read, headline: [time_to_steady, rate, mean_ms]}]}
