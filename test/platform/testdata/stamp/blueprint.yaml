version: 1
name: stamp
description: One VM writes a different byte to each of four disks, which are all of one size.
params:
  blank_disks: 2 # never written; they come first, and push the others to higher addresses
  warmup: 0s # in a booted guest, fio can take longer to begin than the step lasts
groups:
  vm:
    nodes: [0]
    count: 1
    cpus: 1
    memory: 1GiB
    disks:
      blank: {count: "${blank_disks}", size: 1GiB}
      data: {count: 3, size: 1GiB}
      log: {count: 1, size: 1GiB}
workloads:
  stamp: {tool: fio, file: stamp.fio}
phases:
  - name: stamp
    warmup: ${warmup}
    duration: 3s
    run:
      - {group: vm, workload: stamp}
