# yaml-language-server: $schema=../schema.json
version: 1
name: scsi-controller
description: Does a paravirtual SCSI controller give lower latency than an emulated LSI one?
requires: [lsi-controller]

params:
  cpus: 4
  memory: 4GiB
  disk_size: 8GiB
  rates: 8000, 9000, 10000
  p99_ms: 100      # response time, from when each operation was due
  worst_ms: 2000   # a stall too rare to move p99 still fails
  warmup: 30s
  runtime: 3m
  repeats: 3

groups:   # both on the first node, and loaded in turn
  paravirtual: &vm
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 2, size: "${disk_size}", controller: paravirtual}
  lsi:
    <<: *vm
    disks:
      data: {count: 2, size: "${disk_size}", controller: lsi}

workloads:
  mixed: {tool: fio, file: mixed.fio}

phases:
  - {name: fill, prefill: [paravirtual, lsi]}
  - name: load
    sweep: {iops: "${rates}", controller: [paravirtual, lsi]}
    baseline: {controller: paravirtual}
    repeat: "${repeats}"
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - group: "${controller}"
        workload: mixed
        rate: "${iops}"
        expect: [{max_p99_ms: "${p99_ms}", max_max_ms: "${worst_ms}"}]
        headline: [mean_ms, p99_ms, rate]
