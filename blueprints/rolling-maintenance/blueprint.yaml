# yaml-language-server: $schema=../schema.json
version: 1
name: rolling-maintenance
description: What does it cost the databases to take each node through maintenance in turn?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000   # of each database VM, on its data disks
  log_iops: 200
  start_at: 10m
  down_time: 5m     # of each node
  settle_time: 10m  # between nodes
  runtime: 2h       # enough for four nodes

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
  - name: rolling
    duration: "${runtime}"
    run:
      - group: db
        workload: oltp
        rate: "${iops}"
        headline: [p99_ms, longest_stall, dip, action_time]
      - {group: db, workload: log, rate: "${log_iops}"}
    actions:
      - at: "${start_at}"
        each_node: true
        pause: "${settle_time}"
        chain:
          - {name: empty, do: node_enter_maintenance}
          - {name: return, do: node_exit_maintenance, delay: "${down_time}", wait_for: cluster_ready}
