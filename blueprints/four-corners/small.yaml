cpus: 1
memory: 1GiB
disk_size: 32MiB
depth: 4
warmup: 2s
runtime: 5s
