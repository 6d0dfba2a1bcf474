# yaml-language-server: $schema=../schema.json
version: 1
name: pg-density
description: How close to linear does total TPS grow as a cluster runs more in-memory databases?

params:
  databases: 40                     # VMs in all, dealt over the nodes
  counts: 1, 4, 8, 16, 24, 32, 40   # how many of them work in each step
  cpus: 4
  memory: 8GiB
  scale: 100                        # about 1.5 GB
  shared_buffers: 2GB               # in PostgreSQL's own units
  clients: 8
  data_size: 8GiB
  warmup: 1m
  runtime: 5m

groups:
  db:
    count: "${databases}"
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {size: "${data_size}", filesystem: xfs}

workloads:
  select:
    tool: pgbench
    builtin: select-only
    scale: "${scale}"
    clients: "${clients}"
    settings:
      shared_buffers: "${shared_buffers}"

phases:
  - name: density
    sweep: {active: "${counts}"}
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - group: db
        workload: select
        active: "${active}"
        headline: [share_of_linear, rate, controller_cpu]
