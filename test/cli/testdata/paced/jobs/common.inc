ioengine=psync
rw=randread
