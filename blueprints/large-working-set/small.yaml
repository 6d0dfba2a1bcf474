cpus: 1
memory: 1GiB
data_size: 1000MiB
disks: 2
block: 8k
depth: 4
