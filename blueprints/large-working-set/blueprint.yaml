# yaml-language-server: $schema=../schema.json
version: 1
name: large-working-set
description: How long does it take to read a 2 TB hot set of a 10 TB data set once, at random?

params:
  cpus: 8
  memory: 8GiB
  data_size: 10TB
  hot_percent: 20
  disks: 8
  block: 32k
  depth: 32   # on each disk

groups:
  db:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: "${disks}", total_size: "${data_size}"}

workloads:
  read: {tool: fio, file: read.fio}

phases:
  - {name: fill, prefill: [db]}
  - name: hot-set   # no duration: it lasts until every hot block has been read
    run: [{group: db, workload: read, headline: [time_to_finish, throughput, rate, mean_ms]}]
