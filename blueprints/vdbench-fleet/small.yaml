cpus: 1
memory: 1536MiB
disks: 2
disk_size: 64MiB
threads: 2
warmup: 6s
runtime: 20s
