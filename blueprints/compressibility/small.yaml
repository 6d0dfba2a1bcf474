cpus: 1
memory: 1GiB
disk_size: 64MiB
depth: 2
repeats: 1
