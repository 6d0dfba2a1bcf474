#!/bin/bash
# Prints what stands on the array disks, and writes to them.
set -eu
target=${array:?}
cat /proc/mdstat
if [[ -d $target ]]; then
  findmnt --noheadings --output FSTYPE --mountpoint "$target" | sed 's/^/filesystem: /'
  [[ ${filesystem:?} != btrfs ]] || btrfs filesystem df "$target"
  target+=/file
fi
dd if=/dev/zero of="$target" bs=64k count=16 oflag=direct status=none
echo '{"ops": 16, "bytes": 1048576, "direction": "write"}'
echo "{\"metric\": \"huge_pages_left\", \"value\": $(cat /proc/sys/vm/nr_hugepages)}"
