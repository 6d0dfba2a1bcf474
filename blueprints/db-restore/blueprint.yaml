# yaml-language-server: $schema=../schema.json
version: 1
name: db-restore
description: How long does it take to write 1 TB at random into disks that already hold data?

params:
  cpus: 8
  memory: 8GiB
  restore_size: 1TB   # the total of the disks, and so the amount written
  disks: 8
  depth: 16           # on each disk

groups:
  db:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: "${disks}", total_size: "${restore_size}"}

workloads:
  restore: {tool: fio, file: restore.fio}

phases:
  - {name: fill, prefill: [db]}
  - name: ingest   # no duration: it lasts until everything is written
    run: [{group: db, workload: restore, headline: [time_to_finish, throughput, p99_ms]}]
