databases: 2
counts: 1, 2
cpus: 1
memory: 1GiB
scale: 1
shared_buffers: 64MB
clients: 2
data_size: 384MiB
warmup: 5s
runtime: 15s
