cpus: 1
memory: 768MiB
disk_size: 256MiB
stream_size: 32MiB
layouts: raw, xfs, btrfs
repeats: 1
