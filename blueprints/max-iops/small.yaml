p99_ms: 500   # emulated guests that share a few cores
lowest: 20
highest: 20000
vms_per_node: 1
cpus: 1
memory: 1GiB
disks: 1
disk_size: 64MiB
depth: 16
warmup: 2s
runtime: 8s
