version: 1
name: laptop
description: Plain files against a Ceph cluster of three nodes, on this machine. Files keep one copy and belong to no node, so they should win.

sides:
  - name: files
    root: ../environments/local
    vars: {nodes: [node-a, node-b, node-c], allow_node_actions: true}
  - name: ceph
    root: ../environments/local
    vars: {nodes: [node-a, node-b, node-c], allow_node_actions: true, cluster: ceph}

blueprints:
  - {blueprint: max-iops, small: true}
  - {blueprint: oltp, small: true, params: {iops: 50, held_iops: 40, log_iops: 5}}
  - {blueprint: node-failure, small: true}
