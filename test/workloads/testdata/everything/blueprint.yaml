version: 1
name: everything
description: PostgreSQL, huge pages, kernel arguments, layouts and a script in one guest.

params: {filesystem: none, raid: none}

groups:
  db:
    count: 1
    cpus: 2
    memory: 1GiB
    kernel_args: [transparent_hugepage=never]
    disks:
      data: {size: 320MiB, filesystem: xfs, mount_options: noatime}
      wal: {size: 256MiB, filesystem: ext4}
      array: {count: 4, size: 160MiB, filesystem: "${filesystem}", raid: "${raid}"}

workloads:
  tpcb:
    tool: pgbench
    clients: 2
    huge_pages: 2MiB
    settings: {shared_buffers: 64MB, max_wal_size: 64MB, min_wal_size: 32MB}
  checkpoint: {tool: pgbench, scripts: [checkpoint.sql], huge_pages: 2MiB, settings: {shared_buffers: 64MB, max_wal_size: 64MB, min_wal_size: 32MB}}
  inspect: {tool: script, file: inspect.sh}
  survive: {tool: script, file: survive.sh}

phases:
  - name: database
    warmup: 20s # pgbench can take half of that to begin, in an emulated guest on a busy machine
    duration: 30s
    run:
      - {group: db, workload: tpcb}
      - {group: db, workload: checkpoint, at: 5s, rate: 0.3}

  - name: layouts
    sweep:
      - {filesystem: xfs, raid: raid10}
      - {filesystem: btrfs, raid: btrfs-raid1}
      - {filesystem: ext4, raid: raid5}
    run:
      - {group: db, workload: inspect}

  # The rest runs with HCILAB_FULL alone.
  - name: levels
    sweep:
      - {filesystem: none, raid: raid6}
      - {filesystem: none, raid: raid0}
      - {filesystem: ext2, raid: raid1}
    run:
      - {group: db, workload: inspect}

  - name: rebuild
    sweep:
      - {filesystem: ext4, raid: raid5}
      - {filesystem: btrfs, raid: btrfs-raid1}
    run:
      - {group: db, workload: survive}
    actions:
      - chain:
          - {do: member_fail, group: db, disks: array, member: 1, delay: 1s}
          - {do: member_replace, group: db, disks: array, member: 1, delay: 2s}
          - {do: scrub, group: db, disks: array}
          - {do: drop_caches, group: db}
