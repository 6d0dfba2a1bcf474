cpus: 1
memory: 1GiB
working_set: 128MiB
passes: 1, 2, 3
depth: 2
