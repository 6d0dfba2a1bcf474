memory: 768MiB
disk_size: 64MiB
vms_per_node: 2
stages: 1, 2
runtime: 5s
