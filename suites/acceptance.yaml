version: 1
name: acceptance
description: Is the new cluster sound? Its peaks, a database's load, and the most IOPS within 5 ms.

sides:
  - {name: cluster, root: ../environments/nutanix}

blueprints:
  - {blueprint: smoke}
  - {blueprint: four-corners}
  - {blueprint: oltp, params: {runtime: 10m, stagger: 2s}}
  - {blueprint: max-iops, params: {warmup: 15s, runtime: 1m}}
