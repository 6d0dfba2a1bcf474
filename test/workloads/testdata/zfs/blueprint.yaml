version: 1
name: zfs
description: Each kind of ZFS pool in turn, and then md on the same disks.

groups:
  db:
    count: 1
    memory: 1GiB
    disks:
      array: {count: 4, size: 256MiB, filesystem: "${filesystem}", raid: "${raid}", mount_options: "${options}"}

workloads:
  inspect: {tool: script, file: inspect.sh}

phases:
  - name: layouts
    sweep:
      - {filesystem: zfs, raid: mirror, options: "recordsize=8k,noatime"}
      - {filesystem: zfs, raid: raidz, options: noatime}
      - {filesystem: zfs, raid: raidz2, options: noatime}
      - {filesystem: xfs, raid: raid0, options: noatime}
    run:
      - {group: db, workload: inspect}

  - name: rebuild
    sweep:
      - {filesystem: zfs, raid: raidz, options: noatime}
    run:
      - {group: db, workload: inspect}
    actions:
      - chain:
          - {do: member_fail, group: db, disks: array, member: 1}
          - {do: member_replace, group: db, disks: array, member: 1, delay: 2s}
          - {do: scrub, group: db, disks: array}
