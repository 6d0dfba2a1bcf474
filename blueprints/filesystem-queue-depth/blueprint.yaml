# yaml-language-server: $schema=../schema.json
version: 1
name: filesystem-queue-depth
description: Do 8 concurrent direct writes to one file reach the device as 8?

params:
  cpus: 8
  memory: 4GiB
  disk_size: 16GiB
  file_size: 8GiB
  filesystems: none, ext2, ext3, ext4, xfs   # none is the raw disk
  warmup: 10s
  runtime: 1m

groups:
  vm:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {size: "${disk_size}", filesystem: "${filesystem}"}

workloads:
  threads: {tool: fio, file: threads.fio}
  libaio: {tool: fio, file: libaio.fio}

phases:
  - name: depth
    sweep: {filesystem: "${filesystems}"}
    baseline: {filesystem: none}
    steps:
      - {name: fill, prefill: [vm]}
      - &timed
        name: threads
        warmup: "${warmup}"
        duration: "${runtime}"
        run: [{name: write, group: vm, workload: threads, headline: &figures [device_depth, concurrency, rate]}]
      - <<: *timed
        name: libaio
        run: [{name: write, group: vm, workload: libaio, headline: *figures}]
