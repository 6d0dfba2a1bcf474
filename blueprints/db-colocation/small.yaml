cpus: 1
memory: 1GiB
disk_size: 64MiB
log_size: 16MiB
iops: 200
held_iops: 160
log_iops: 20
dss_iops: 20
runtime: 30s
join_at: 15s
p99_ms: 2000     # emulated guests that share a few cores
worst_ms: 5000
