# yaml-language-server: $schema=../schema.json
version: 1
name: striped-volumes
description: Does striping over more virtual disks add streaming throughput?

params:
  cpus: 2
  memory: 2GiB
  volume_size: 32GiB
  depth: 8   # of the whole volume
  warmup: 30s
  runtime: 3m
  repeats: 3

groups:   # all on the first node, and loaded in turn
  disks-1: &vm
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {total_size: "${volume_size}"}
  disks-2:
    <<: *vm
    disks:
      data: {count: 2, total_size: "${volume_size}", raid: raid0}
  disks-4:
    <<: *vm
    disks:
      data: {count: 4, total_size: "${volume_size}", raid: raid0}

workloads:
  stream: {tool: fio, file: stream.fio}

phases:
  - {name: fill, prefill: [disks-1, disks-2, disks-4]}
  - name: stripe
    sweep: {disks: [1, 2, 4]}
    baseline: {disks: 1}
    repeat: "${repeats}"
    warmup: "${warmup}"
    duration: "${runtime}"
    run: [{group: "disks-${disks}", workload: stream, headline: [throughput]}]
