# yaml-language-server: $schema=../schema.json
version: 1
name: oltp
description: Does each database VM hold a fixed OLTP rate, and at what latency?

params:
  cpus: 4
  memory: 4GiB
  vms_per_node: 1
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000        # of each VM, on its data disks
  held_iops: 3960   # arrivals are random, so a healthy VM lands a little either side of iops
  log_iops: 200
  p99_ms: 50        # response time, from when each operation was due
  worst_ms: 2000    # a stall too rare to move p99 still fails
  stagger: 30s
  runtime: 1h

groups:
  db:
    per_node: "${vms_per_node}"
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
  - name: steady
    duration: "${runtime}"
    run:
      - group: db
        workload: oltp
        rate: "${iops}"
        stagger: "${stagger}"
        expect:
          - {min_iops: "${held_iops}"}
          - &prompt {max_p99_ms: "${p99_ms}", max_max_ms: "${worst_ms}"}
        headline: &figures [mean_ms, p99_ms, rate, vms]
      - {group: db, workload: log, rate: "${log_iops}", stagger: "${stagger}", expect: [*prompt], headline: *figures}
