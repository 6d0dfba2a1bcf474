# yaml-language-server: $schema=../schema.json
version: 1
name: backup-streams
description: How fast do 16 backup streams write to HDD, into new files and over old ones?

params:
  cpus: 4
  memory: 4GiB
  storage: hdd_only    # a class that is never promoted to SSD
  streams: 16
  stream_size: 4GiB
  depth: 2             # of each stream
  source_size: 64GiB   # streams x stream_size
  target_size: 80GiB   # the same, and room for the filesystem

groups:
  source: &vm
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {size: "${source_size}"}
  backup:
    <<: *vm
    disks:
      target: {size: "${target_size}", storage: "${storage}", filesystem: xfs}

workloads:
  source: {tool: fio, file: source.fio}
  create: {tool: fio, file: create.fio}
  overwrite: {tool: fio, file: overwrite.fio}

phases:
  # The target stays unwritten, so that the first backup pays for allocating it.
  - {name: fill, prefill: [source]}
  - name: backup
    sweep: {files: [create, overwrite]}
    baseline: {files: create}
    run:
      - {name: streams, group: backup, workload: "${files}", headline: [throughput, time_to_finish]}
      - {group: source, workload: source}
