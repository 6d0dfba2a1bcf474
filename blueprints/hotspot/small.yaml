cpus: 1
memory: 1GiB
disk_size: 32MiB
depth: 2
runtime: 12s
