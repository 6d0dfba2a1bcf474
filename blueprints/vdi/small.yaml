memory: 768MiB
disk_size: 80MiB
desktops_per_node: 2
densities: 1, 2
iops: 26
warmup: 1s
runtime: 15s
p99_ms: 2000     # emulated guests that share a few cores
worst_ms: 5000
