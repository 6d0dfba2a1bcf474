# yaml-language-server: $schema=../schema.json
version: 1
name: rebuild-under-load
description: How long does a RAID in the guest take to rebuild, and what does the load feel?

params:
  cpus: 4
  memory: 8GiB
  disks: 6
  disk_size: 32GiB
  raid: raid5        # or raidz, with filesystem zfs
  filesystem: none
  iops: 2000
  fail_at: 10m
  settle_time: 10m   # after the failure, and again after the rebuild
  runtime: 90m

groups:
  vm:
    count: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: "${disks}", size: "${disk_size}", raid: "${raid}", filesystem: "${filesystem}"}

workloads:
  mixed: {tool: fio, file: mixed.fio}

phases:
  - {name: fill, prefill: [vm]}
  - name: rebuild
    duration: "${runtime}"
    run:
      - group: vm
        workload: mixed
        rate: "${iops}"
        headline: [mean_ms, p99_ms, rate, action_time]
    actions:
      - {name: fail, do: member_fail, group: vm, at: "${fail_at}"}
      - {name: replace, do: member_replace, group: vm, after: fail, delay: "${settle_time}"}
      - {do: scrub, group: vm, after: replace, delay: "${settle_time}"}
