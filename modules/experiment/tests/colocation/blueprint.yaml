version: 1
name: colocation
params: {count: 5, size: 32GB}
groups:
  oltp:
    nodes: [1]
    memory: 4GB
    disks:
      log: {size: 4GiB, storage: fast}
      data: {count: 4, size: "${size}"}
  dss:
    count: "${count}"
    anti_affinity: [oltp]
    disks:
      data: {count: 3, total_size: 10GiB}
phases:
  - {name: fill, prefill: [oltp, dss]}
