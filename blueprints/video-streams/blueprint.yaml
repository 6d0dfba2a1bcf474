# yaml-language-server: $schema=../schema.json
version: 1
name: video-streams
description: What does each filesystem cost 8 large sequential writers, against raw RAID 10?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  stream_size: 8GiB              # of each of the 8; six disks hold 3 x disk_size
  layouts: raw, xfs, btrfs, zfs  # zfs needs an image built with --zfs
  repeats: 3

groups:   # all on the first node, and loaded in turn
  raw: &vm
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 6, size: "${disk_size}", raid: raid10}
  xfs:
    <<: *vm
    disks:
      data: {count: 6, size: "${disk_size}", raid: raid10, filesystem: xfs}
  btrfs:
    <<: *vm
    disks:
      data: {count: 6, size: "${disk_size}", raid: btrfs-raid10, filesystem: btrfs}
  zfs:
    <<: *vm
    disks:
      data: {count: 6, size: "${disk_size}", raid: mirror, filesystem: zfs}

workloads:
  raw: {tool: fio, file: regions.fio}
  xfs: &files {tool: fio, file: files.fio}
  btrfs: *files
  zfs: *files

phases:
  - name: record
    sweep: {layout: "${layouts}"}
    baseline: {layout: raw}
    repeat: "${repeats}"
    steps:
      - {name: fill, prefill: ["${layout}"]}
      - name: write
        run: [{name: streams, group: "${layout}", workload: "${layout}", headline: [throughput, time_to_finish]}]
