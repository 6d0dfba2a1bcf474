#!/bin/bash
set -eu
zpool status 2>&1
zfs get -H recordsize
dd if=/dev/urandom of="${array:?}/file" bs=64k count=16 conv=fsync status=none
echo '{"ops": 16, "direction": "write"}'
