# The defaults already fit a laptop.
disk_size: 128MiB
