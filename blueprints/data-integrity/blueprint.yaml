# yaml-language-server: $schema=../schema.json
version: 1
name: data-integrity
description: Does data read back unchanged after the operator has disturbed the storage below it?

params:
  cpus: 2
  memory: 2GiB
  disk_size: 16GiB
  hook: disturb   # a key of the module's hooks input
  hook_timeout: 4h

groups:
  vms:
    per_node: 1
    cpus: "${cpus}"
    memory: "${memory}"
    disks:
      data: {count: 2, size: "${disk_size}"}

workloads:
  write: {tool: verify, mode: write_pattern}
  read: {tool: verify, mode: read_pattern}

phases:
  - {name: write, run: [{group: vms, workload: write}]}
  # Shows that the pattern was sound before the hook.
  - {name: before, run: [{group: vms, workload: read}]}
  - {name: disturb, actions: [{do: hook, hook: "${hook}", timeout: "${hook_timeout}"}]}
  - {name: after, run: [{group: vms, workload: read}]}
