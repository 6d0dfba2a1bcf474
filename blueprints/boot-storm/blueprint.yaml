# yaml-language-server: $schema=../schema.json
version: 1
name: boot-storm
description: Does powering on many desktops hurt a database on another node?

params:
  cpus: 4
  memory: 4GiB
  disk_size: 32GiB
  log_size: 4GiB
  iops: 4000   # of each database VM, on its data disks
  log_iops: 200
  desktops: 75
  desktop_memory: 1GiB
  desktop_disk_size: 10GiB
  desktop_iops: 12
  warmup: 5m     # the desktops are powered off during this
  storm_at: 15m  # from the step's start
  runtime: 30m

groups:
  db:
    nodes: [0]
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 4, size: "${disk_size}"}
      log: {count: 2, size: "${log_size}"}
  desktop:
    count: "${desktops}"
    anti_affinity: [db]
    cpus: 1
    memory: "${desktop_memory}"
    disks:
      data: {size: "${desktop_disk_size}"}

workloads:
  oltp: {tool: fio, file: oltp.fio}
  log: {tool: fio, file: log.fio}
  desktop: {tool: fio, file: desktop.fio}

phases:
  - {name: fill, prefill: [db, desktop]}
  - name: storm
    warmup: "${warmup}"
    duration: "${runtime}"
    run:
      - group: db
        workload: oltp
        rate: "${iops}"
        headline: [mean_ms, p99_ms, rate, dip, time_to_boot]
      - {group: db, workload: log, rate: "${log_iops}"}
      - {group: desktop, workload: desktop, rate: "${desktop_iops}"}
    actions:
      - {name: night, do: vm_power_off, group: desktop, at: 5s}
      - {name: morning, do: vm_power_on, group: desktop, at: "${storm_at}"}
