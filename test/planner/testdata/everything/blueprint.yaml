# Uses every key of the format.
version: 1
name: everything
description: "Every key: on, off and 010 stay as written."
requires: [lsi-controller]
params:
  runtime: 1h30m
  size: 32GB
  blocks: 64k, 8k
  n: 010
groups:
  io:
    per_node: 2
    anti_affinity: [db]
    cpus: 4
    memory: 4GB
    disks:
      log: {size: 1.5G, storage: hdd_only}
      data: {count: 3, total_size: 1GiB, controller: lsi, filesystem: "${fs}", mount_options: noatime, raid: "${raid}"}
  db:
    count: 1
    nodes: [1, 2]
    kernel_args: [hugepagesz=1G, hugepages=4]
    disks:
      data: {size: "${size}", filesystem: xfs}
      wal: {size: 4GiB, filesystem: ext4}
workloads:
  mix: {tool: fio, file: ./mix.fio}
  old: {tool: vdbench, file: old.vdb, sda_is_data: true}
  setup: {tool: script, file: setup.sh, prepare: true}
  pg:
    tool: pgbench
    scale: 100
    clients: "${clients}"
    threads: 2
    builtin: select-only
    scripts: [parts/read.sql@9]
    protocol: prepared
    huge_pages: 1GiB
    settings: {fsync: off, checkpoint_completion_target: 0.90, shared_buffers: 16GB}
    data_disks: data
    wal_disks: wal
phases:
  - name: fill
    prefill: [db]
    data: pattern
    pattern: 0x00ff
  - name: layouts
    sweep:
      - {fs: none, raid: raid5}
      - {fs: xfs, raid: none}
    baseline: {fs: none}
    steps:
      - {name: fill, prefill: [io], compress_percent: 50, dedupe_percent: 25}
      - name: load
        warmup: 30s
        duration: "${runtime}"
        run:
          - group: io
            workload: mix
            active_per_node: 1
            at: 1m
            stagger: 500ms
            rate: 4000
            expect:
              - {disks: data, direction: read, from: 2m, to: 10m, min_iops: 1000, max_iops: 5000}
              - {min_bytes_per_s: 20MB, max_p99_9_ms: 2.5}
          - {name: legacy, group: io, workload: old, active: 1}
  - name: setup
    run: [{group: db, workload: setup}]
  - name: sql
    sweep: {clients: [16]}
    repeat: 2
    duration: 90s
    run: [{group: db, workload: pg, expect: [{min_tps: 0}]}]
