version: 1
name: rules
description: Anti-affinity rules that overlap, between groups that share nodes.
groups:
  a: {nodes: [0], per_node: 2, anti_affinity: [b, c], disks: {data: {size: 1GiB}}}
  b: {nodes: [1, 2], anti_affinity: [a]}
  c: {nodes: [2]}
  spread: {nodes: [0, 3], anti_affinity: [spread]}
phases:
  - {name: fill, prefill: [a]}
