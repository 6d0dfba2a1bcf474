# yaml-language-server: $schema=../schema.json
version: 1
name: pg-hugepages
description: How much do huge pages speed up a PostgreSQL database that fits in its buffers?

params:
  scale: 500            # about 7.5 GB
  clients: 10
  cpus: 8
  shared_buffers: 16GB  # in PostgreSQL's own units
  boot_pages: 17        # 1 GiB pages: shared_buffers, plus about 3%, rounded up
  memory: 48GiB         # the boot pages stay reserved, so the buffers must fit a second time
  page_sizes: none, 2MiB, 1GiB
  data_size: 32GiB
  warmup: 2m            # each page size restarts the server, with empty buffers
  runtime: 10m
  repeats: 3

groups:
  db:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    # A running kernel seldom has whole gigabytes free in one piece.
    kernel_args: [hugepagesz=1G, "hugepages=${boot_pages}"]
    disks:
      data: {size: "${data_size}", filesystem: xfs}

workloads:
  select:
    tool: pgbench
    builtin: select-only
    scale: "${scale}"
    clients: "${clients}"
    huge_pages: "${pages}"
    settings:
      shared_buffers: "${shared_buffers}"

phases:
  - name: pages
    sweep: {pages: "${page_sizes}"}
    baseline: {pages: none}
    repeat: "${repeats}"
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - {group: db, workload: select, headline: [rate, "metric:huge_pages_used"]}
