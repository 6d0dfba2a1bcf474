cpus: 1
memory: 1GiB
vms: 2
disk_size: 32MiB
depths: 1, 2, 4, 8, 16, 32
warmup: 1s
runtime: 4s
