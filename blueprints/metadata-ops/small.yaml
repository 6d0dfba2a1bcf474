cpus: 1
memory: 1GiB
disk_size: 24GiB
runtime: 3s
repeats: 1
