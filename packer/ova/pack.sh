#!/usr/bin/env bash
# Packs $FOLDER/hcilab.qcow2, of $DISK_MIB MiB, as $FOLDER/hcilab.ova.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
work=$FOLDER/ova.part
rm -rf "$work"
mkdir "$work"
trap 'rm -rf "$work"' EXIT
cd "$work"

qemu-img convert -f qcow2 -O raw ../hcilab.qcow2 disk.raw
# A base of the user's may end in the middle of a MiB.
truncate --size "${DISK_MIB}M" disk.raw
go run "$here/vmdk/main.go" disk.raw >hcilab-disk1.vmdk
rm disk.raw
sed -e "s/@FILE_BYTES@/$(stat --format %s hcilab-disk1.vmdk)/" -e "s/@DISK_BYTES@/$((DISK_MIB << 20))/" "$here/hcilab.ovf" >hcilab.ovf
sha256sum hcilab.ovf hcilab-disk1.vmdk | sed -E 's/^(\S+)  (.*)/SHA256(\2)= \1/' >hcilab.mf
# The standard wants ustar, with the descriptor first.
tar --create --format=ustar --owner=0 --group=0 --numeric-owner --file hcilab.ova hcilab.ovf hcilab.mf hcilab-disk1.vmdk
mv hcilab.ova ..
