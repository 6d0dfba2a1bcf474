cpus: 1
memory: 1GiB
disk_size: 8GiB
runtime: 2s
repeats: 1
