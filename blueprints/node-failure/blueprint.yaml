# yaml-language-server: $schema=../schema.json
version: 1
name: node-failure
description: What do the other nodes' databases feel when one node fails and returns?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000   # of each database VM, on its data disks
  log_iops: 200
  checked_size: 4GiB
  node: 0   # the one that fails, by its position in the nodes input
  fail_at: 15m
  down_time: 20m
  runtime: 90m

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
  - name: failure
    duration: "${runtime}"
    run:
      - group: db
        workload: oltp
        rate: "${iops}"
        headline: [longest_stall, dip, time_to_full_rate, p99_ms]
      - {group: db, workload: log, rate: "${log_iops}"}
      - {group: db, workload: checked, rate: "${log_iops}"}
    actions:
      - {name: fail, do: node_power_off, nodes: ["${node}"], at: "${fail_at}"}
      - {name: return, do: node_power_on, nodes: ["${node}"], after: fail, delay: "${down_time}", wait_for: cluster_ready}
      - {name: boot, do: vm_power_on, group: db, after: return}
