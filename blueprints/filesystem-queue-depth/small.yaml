cpus: 1
memory: 1GiB
disk_size: 320MiB
file_size: 32MiB
warmup: 1s
runtime: 4s
