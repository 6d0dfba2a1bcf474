# yaml-language-server: $schema=../schema.json
version: 1
name: pg-io-profile
description: What I/O does a busy PostgreSQL send to its WAL disk and to its data disk?

params:
  scale: 1000            # about 15 GB
  clients: 32
  cpus: 8
  memory: 32GiB
  shared_buffers: 8GB    # in PostgreSQL's own units, as are the next two
  max_wal_size: 16GB
  checkpoint_timeout: 5min
  completion_target: 0.5 # the share of each period in which the checkpoint writes
  data_size: 64GiB
  wal_size: 40GiB
  filesystem: xfs
  warmup: 1m
  runtime: 30m

groups:
  db:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {size: "${data_size}", filesystem: "${filesystem}"}
      wal: {size: "${wal_size}", filesystem: "${filesystem}"}

workloads:
  tpcb:
    tool: pgbench
    scale: "${scale}"
    clients: "${clients}"
    data_disks: data
    wal_disks: wal
    settings:
      shared_buffers: "${shared_buffers}"
      max_wal_size: "${max_wal_size}"
      checkpoint_timeout: "${checkpoint_timeout}"
      checkpoint_completion_target: "${completion_target}"

phases:
  # So that a thin disk does not allocate blocks during the measurement.
  - name: fill
    prefill: [db]

  - name: profile
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - {group: db, workload: tpcb, headline: [rate, mean_ms, p99_ms, disk_io]}
