cpus: 1
memory: 1GiB
storage: default
stream_size: 16MiB
source_size: 256MiB
target_size: 512MiB
