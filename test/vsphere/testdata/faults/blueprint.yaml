version: 1
name: faults
description: Every action that goes through vCenter, on a group that must move and one that must stay.
accept: [unwritten-blocks]
groups:
  mobile:
    nodes: [0]
    count: 1
    disks:
      data: {count: 1, size: 1GiB}
  pinned:
    nodes: [2]
    count: 1
    disks:
      data: {count: 1, size: 1GiB}
workloads:
  read: {tool: fio, file: read.fio}
phases:
  - name: faults
    duration: 3s
    run:
      - {group: mobile, workload: read}
    actions:
      - {name: snap, do: vm_snapshot, group: pinned, at: 1s}
      - {name: move, do: vm_migrate, group: mobile, to: 1, after: snap}
      - {name: enter, do: node_enter_maintenance, nodes: [1], after: move}
      - {name: mark, do: hook, hook: mark, after: enter}
      - {name: exit, do: node_exit_maintenance, nodes: [1], after: mark, wait_for: cluster_ready}
      - {name: cut, do: vm_power_off, group: pinned, after: exit}
      - {name: home, do: vm_migrate, group: mobile, to: 0, after: cut}
      - {name: restore, do: vm_power_on, group: pinned, after: home}
