version: 1
name: canary
description: Does one VM get an address, reach the store and find its disk?

groups:
  canary:
    nodes: [0]
    count: 1
    cpus: 1
    memory: 1GiB
    disks:
      data: {count: 1, size: 1GiB}

workloads:
  touch: {tool: fio, file: touch.fio}

phases:
  - name: touch
    duration: 2s
    run: [{group: canary, workload: touch}]
