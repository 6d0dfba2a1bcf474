#!/usr/bin/env bash
# What cloud-init runs in Packer's guest. The build has no user and no SSH: its
# log leaves by the second serial port, and the manifest, as the sign of success,
# by the third. Files on the CD are not executable, hence `bash FILE` throughout.
set -uo pipefail
cd "$(dirname "$0")" || exit

finish_disk() {
  # Deleted keys must not linger in free blocks.
  sync
  fstrim / || return
  umount --quiet --recursive /boot/efi /boot
  # A normal shutdown would write a new random seed and logs. Freezing leaves
  # the file system as it was checked; the next mount frees the deleted logs that
  # are still open.
  fsfreeze --freeze /
}

stty -F /dev/ttyS1 raw
stty -F /dev/ttyS2 raw
manifest=/run/hcilab-manifest.json
if { bash provision.sh && cp /etc/hcilab/manifest.json "$manifest" && finish_disk; } >/dev/ttyS1 2>&1; then
  # Only shell built-ins from here on: running a program could wait on the frozen disk.
  printf '%s\n' "$(<"$manifest")" >/dev/ttyS2
fi
echo o >/proc/sysrq-trigger
