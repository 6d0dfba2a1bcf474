cpus: 1
memory: 1GiB
disk_size: 32MiB
hook: pause   # make demo maps this name to a short sleep
