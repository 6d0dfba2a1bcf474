# yaml-language-server: $schema=../schema.json
version: 1
name: vm-failover
description: When a node dies, how soon do its VMs work again elsewhere, and do they keep what was acknowledged?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000   # of each database VM, on its data disks
  log_iops: 200
  checked_size: 4GiB
  node: 0   # the one that fails, by its position in the nodes input
  fail_at: 10m
  down_time: 15m   # the VMs must be at work again within this
  runtime: 45m

groups:
  db:
    per_node: 1
    pinned: false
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
  - name: failover
    duration: "${runtime}"
    run:
      - group: db
        workload: oltp
        rate: "${iops}"
        headline: [time_to_first_io, time_to_full_rate, longest_stall]
        # A VM that works only once its node is back has not failed over.
        expect:
          - {action: fail, side: affected, max_time_to_all_io: "${down_time}"}
      - {group: db, workload: log, rate: "${log_iops}"}
      - {group: db, workload: checked, rate: "${log_iops}"}
    actions:
      - {name: fail, do: node_power_off, nodes: ["${node}"], at: "${fail_at}"}
      - {name: return, do: node_power_on, nodes: ["${node}"], after: fail, delay: "${down_time}", wait_for: cluster_ready}
      - {name: boot, do: vm_power_on, group: db, after: return}
