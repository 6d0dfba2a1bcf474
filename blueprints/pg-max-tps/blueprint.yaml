# yaml-language-server: $schema=../schema.json
version: 1
name: pg-max-tps
description: What is the most TPS that PostgreSQL commits within a latency limit?

params:
  p99_ms: 20            # from when each transaction was due, over all VMs
  lowest: 50            # TPS of each database
  highest: 50000
  vms_per_node: 1
  cpus: 8
  memory: 8GiB
  scale: 1000           # about 15 GB
  shared_buffers: 2GB   # in PostgreSQL's own units
  max_wal_size: 8GB
  clients: 64
  data_size: 48GiB
  wal_size: 24GiB
  warmup: 1m            # of each trial
  runtime: 5m           # so that each has a checkpoint

groups:
  db:
    per_node: "${vms_per_node}"
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {size: "${data_size}", filesystem: xfs}
      wal: {size: "${wal_size}", filesystem: xfs}

workloads:
  tpcb:
    tool: pgbench
    scale: "${scale}"
    clients: "${clients}"
    protocol: prepared
    settings:
      shared_buffers: "${shared_buffers}"
      max_wal_size: "${max_wal_size}"

phases:
  - name: limit
    warmup: "${warmup}"
    duration: "${runtime}"
    search:
      rate: ["${lowest}", "${highest}"]
      hold: {max_p99_ms: "${p99_ms}"}
    run:
      - {group: db, workload: tpcb}
