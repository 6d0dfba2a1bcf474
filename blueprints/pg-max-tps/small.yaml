p99_ms: 1000   # emulated guests that share a few cores
lowest: 2
highest: 2000
cpus: 1
memory: 1GiB
scale: 1
shared_buffers: 64MB
max_wal_size: 96MB
clients: 2
data_size: 384MiB
wal_size: 384MiB
warmup: 4s
runtime: 10s
