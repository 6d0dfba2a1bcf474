cpus: 1
memory: 1GiB
restore_size: 1GiB
disks: 2
depth: 4
