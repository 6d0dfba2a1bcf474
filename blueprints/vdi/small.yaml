memory: 768MiB
disk_size: 80MiB
desktops_per_node: 2
densities: 1, 2
iops: 26
warmup: 1s
runtime: 15s
