version: 1
name: speed
description: How fast is it?
params: {least: 0, gate: /}
groups:
  vm: {count: 1, cpus: 1, memory: 256MiB}
workloads:
  tell: {tool: script, file: tell.sh}
phases:
  - name: s
    run: [{group: vm, workload: tell, headline: ["metric:speed"]}]
