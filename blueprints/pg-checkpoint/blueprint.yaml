# yaml-language-server: $schema=../schema.json
version: 1
name: pg-checkpoint
description: Does spreading PostgreSQL's checkpoints remove its stalls and shorten its slowest transactions?

params:
  scale: 1000            # about 15 GB
  clients: 32
  cpus: 8
  memory: 32GiB
  shared_buffers: 8GB    # in PostgreSQL's own units, as are the next two
  max_wal_size: 16GB
  checkpoint_timeout: 5min
  targets: 0.5, 0.9      # the share of each period in which the checkpoint writes
  baseline: 0.5
  data_size: 64GiB
  wal_size: 40GiB
  filesystem: xfs
  warmup: 1m
  runtime: 20m           # for each target; keep it a multiple of checkpoint_timeout
  repeats: 3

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
      checkpoint_completion_target: "${target}"

phases:
  # So that a thin disk does not allocate blocks during the measurement.
  - name: fill
    prefill: [db]

  - name: spread
    sweep: {target: "${targets}"}
    baseline: {target: "${baseline}"}
    repeat: "${repeats}"
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - {group: db, workload: tpcb, headline: [p99_9_ms, max_ms, longest_stall, rate]}
