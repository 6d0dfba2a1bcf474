# yaml-language-server: $schema=../schema.json
version: 1
name: snapshot-impact
description: How does database latency change as snapshots pile up?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000   # of each database VM, on its data disks
  log_iops: 200
  interval: 10m
  snapshots: 11
  runtime: 2h   # more than snapshots x interval

groups:
  db:
    per_node: 1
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
  - name: snapshots
    duration: "${runtime}"
    run:
      - group: db
        workload: oltp
        rate: "${iops}"
        headline: [mean_ms, p99_ms, longest_stall, action_time]
      - {group: db, workload: log, rate: "${log_iops}"}
    actions:
      - {name: snapshot, do: vm_snapshot, group: db, at: "${interval}", every: "${interval}", repeat: "${snapshots}"}
