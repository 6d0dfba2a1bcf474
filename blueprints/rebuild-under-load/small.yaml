cpus: 1
memory: 1GiB
disks: 3
disk_size: 64MiB
iops: 50
fail_at: 15s
settle_time: 15s
runtime: 2m
