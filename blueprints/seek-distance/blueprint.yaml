# yaml-language-server: $schema=../schema.json
version: 1
name: seek-distance
description: How does the latency of one random read grow with the span that it is drawn from?

params:
  cpus: 1
  memory: 1GiB
  storage_a: sata   # the two storage classes
  storage_b: sas
  disk_size: 1000GB
  spans: 1GB, 100GB, 1000GB   # up to disk_size
  runtime: 5m

groups:
  a: &vm
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {total_size: "${disk_size}", storage: "${storage_a}"}
  b:
    <<: *vm
    disks:
      data: {total_size: "${disk_size}", storage: "${storage_b}"}

workloads:
  uniform: {tool: fio, file: uniform.fio}
  zipf: {tool: fio, file: zipf.fio}

phases:
  - {name: fill, prefill: [a, b]}
  - name: span
    sweep: {class: [a, b], span: "${spans}"}
    baseline: {class: a}
    duration: "${runtime}"
    run: [{group: "${class}", workload: uniform, headline: [mean_ms, p99_ms]}]
  - name: skewed
    sweep: {class: [a, b]}
    baseline: {class: a}
    duration: "${runtime}"
    run: [{group: "${class}", workload: zipf, headline: [mean_ms, p99_ms]}]
