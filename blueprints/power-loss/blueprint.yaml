# yaml-language-server: $schema=../schema.json
version: 1
name: power-loss
description: How soon is the cluster back after losing all power, and does it keep what it acknowledged?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000   # of each database VM, on its data disks
  log_iops: 200
  checked_size: 4GiB
  cut_at: 10m
  dark_time: 10s
  runtime: 45m   # of each round
  rounds: 3

groups:
  db:
    per_node: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 4, size: "${disk_size}"}
      log: {count: 2, size: "${log_size}"}
      checked: {size: "${checked_size}"}

workloads:
  oltp: {tool: fio, file: oltp.fio}
  log: {tool: fio, file: log.fio}
  checked: {tool: verify, disks: checked}

phases:
  - {name: fill, prefill: [db]}
  - name: outage
    repeat: "${rounds}"
    duration: "${runtime}"
    run:
      - group: db
        workload: oltp
        rate: "${iops}"
        headline: [time_to_cluster_ready, time_to_first_io, time_to_full_rate]
      - {group: db, workload: log, rate: "${log_iops}"}
      - {group: db, workload: checked, rate: "${log_iops}"}
    actions:
      - {name: cut, do: node_power_off, at: "${cut_at}"}
      - {name: restore, do: node_power_on, after: cut, delay: "${dark_time}", wait_for: cluster_ready}
      - {name: boot, do: vm_power_on, group: db, after: restore}
