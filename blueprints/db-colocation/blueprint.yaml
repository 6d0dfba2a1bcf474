# yaml-language-server: $schema=../schema.json
version: 1
name: db-colocation
description: Does a reporting load on other nodes hurt an OLTP database?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000        # of the OLTP VM, on its data disks
  held_iops: 3960   # arrivals are random, so a healthy VM lands a little either side of iops
  log_iops: 200     # of every VM
  dss_iops: 1400    # 1M reads of each reporting VM
  p99_ms: 50        # response time, from when each operation was due
  worst_ms: 2000    # a stall too rare to move p99 still fails
  runtime: 1h
  join_at: 30m

groups:
  oltp: &database
    nodes: [0]
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 4, size: "${disk_size}"}
      log: {count: 2, size: "${log_size}"}
  dss:
    <<: *database
    nodes: [1, 2]
    anti_affinity: [oltp]

workloads:
  oltp: {tool: fio, file: oltp.fio}
  dss: {tool: fio, file: dss.fio}
  log: {tool: fio, file: log.fio}

phases:
  - {name: fill, prefill: [oltp, dss]}
  - name: colocate
    duration: "${runtime}"
    run:
      - group: oltp
        workload: oltp
        rate: "${iops}"
        headline: [mean_ms, p99_ms, rate]
        expect:
          - {min_iops: "${held_iops}", max_p99_ms: "${p99_ms}", max_max_ms: "${worst_ms}", to: "${join_at}"}
          - {min_iops: "${held_iops}", max_p99_ms: "${p99_ms}", max_max_ms: "${worst_ms}", from: "${join_at}"}
      - {group: oltp, workload: log, rate: "${log_iops}", expect: [{max_p99_ms: "${p99_ms}", max_max_ms: "${worst_ms}"}]}
      - {group: dss, workload: dss, rate: "${dss_iops}", at: "${join_at}"}
      - {group: dss, workload: log, rate: "${log_iops}", at: "${join_at}"}
