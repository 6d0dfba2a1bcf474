cpus: 1
memory: 1GiB
disk_size: 32MiB
log_size: 16MiB
iops: 200
held_iops: 160
log_iops: 20
stagger: 2s
runtime: 35s
p99_ms: 2000     # emulated guests that share a few cores
worst_ms: 5000
