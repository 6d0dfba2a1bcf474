storage_a: default
storage_b: default
disk_size: 128MiB
spans: 1MiB, 16MiB, 128MiB
runtime: 4s
