#!/bin/bash
# Writes to the array while it loses a disk and gets it back, and reads each file again from the disks.
set -eu
head -c 1M /dev/urandom >sample
for ((n = 0; SECONDS < 5; n++)); do
  dd if=sample of="${array:?}/$((n % 16))" bs=1M oflag=direct conv=fsync status=none
  dd if="$array/$((n % 16))" bs=1M iflag=direct status=none | cmp - sample
  echo '{"ops": 1}'
done
