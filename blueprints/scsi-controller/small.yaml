cpus: 1
memory: 1GiB
disk_size: 32MiB
rates: 200, 400
warmup: 1s
runtime: 6s
repeats: 1
p99_ms: 2000     # emulated guests that share a few cores
worst_ms: 5000
