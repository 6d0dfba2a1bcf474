scale: 2
clients: 2
cpus: 2
shared_buffers: 128MB
page_sizes: none, 2MiB   # the emulated CPU has no 1 GiB pages
boot_pages: 0
memory: 1GiB
data_size: 512MiB
warmup: 5s
runtime: 10s
repeats: 2
