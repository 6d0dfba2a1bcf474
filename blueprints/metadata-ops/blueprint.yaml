# yaml-language-server: $schema=../schema.json
version: 1
name: metadata-ops
description: How many metadata operations a second does each filesystem do?

params:
  cpus: 2
  memory: 8GiB
  disk_size: 128GiB   # ext4 has an inode for each 16 KiB, and nothing is deleted
  filesystems: ext4, xfs, btrfs
  operations: create, mkdir, mkdir-existing, msync-clean, msync-dirty
  runtime: 10s
  repeats: 3

groups:
  vm:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {size: "${disk_size}", filesystem: "${filesystem}"}

workloads:
  calls: {tool: script, file: calls.py}

phases:
  - name: metadata
    sweep: {filesystem: "${filesystems}", operation: "${operations}"}
    repeat: "${repeats}"
    warmup: 3s   # the interpreter starts, and makes its folders
    duration: "${runtime}"
    run: [{group: vm, workload: calls, headline: [rate]}]
