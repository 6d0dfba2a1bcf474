version: 1
name: paced
description: "Paced reads, so that the right rates are known. Größe: 1.10"
params:
  rate: 100
  blocks: 4k
  note: plain
groups:
  vm:
    count: 2
    disks:
      data: {count: 1, size: 16MiB}
workloads:
  read: {tool: fio, file: jobs/read.fio}
phases:
  - name: fill
    prefill: [vm]
  - name: steady
    sweep: {block: "${blocks}"}
    repeat: 3
    duration: 2s
    run:
      - {group: vm, workload: read, rate: "${rate}", expect: [{min_iops: 50}]}
