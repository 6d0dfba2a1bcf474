cpus: 1
memory: 768MiB
volume_size: 128MiB
warmup: 1s
runtime: 5s
repeats: 1
