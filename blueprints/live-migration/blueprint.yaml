# yaml-language-server: $schema=../schema.json
version: 1
name: live-migration
description: How long does a database stall when its VM moves, and how soon is its latency back?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000   # of each database VM, on its data disks
  log_iops: 200
  first_at: 10m
  settle_time: 15m
  runtime: 45m

groups:
  db:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 4, size: "${disk_size}"}
      log: {count: 2, size: "${log_size}"}

workloads:
  oltp: {tool: fio, file: oltp.fio}
  log: {tool: fio, file: log.fio}

phases:
  - {name: fill, prefill: [db]}
  - name: migration
    duration: "${runtime}"
    run:
      - group: db
        workload: oltp
        rate: "${iops}"
        headline: [max_ms, longest_stall, time_to_usual_latency, mean_ms, action_time]
      - {group: db, workload: log, rate: "${log_iops}"}
    actions:
      - {name: move, do: vm_migrate, group: db, at: "${first_at}", repeat: 2, pause: "${settle_time}"}
