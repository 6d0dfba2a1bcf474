#!/usr/bin/env bash
# Packs $FOLDER/hcilab.qcow2, of $DISK_MIB MiB, as $FOLDER/hcilab.ova.
set -euo pipefail
template=$(realpath "$(dirname "$0")/hcilab.ovf")
work=$FOLDER/ova.part
rm -rf "$work"
mkdir "$work"
trap 'rm -rf "$work"' EXIT
cd "$work"

# VMDK has no name for the paravirtual controller; the descriptor chooses it.
qemu-img convert -f qcow2 -O vmdk -o subformat=streamOptimized,adapter_type=lsilogic ../hcilab.qcow2 hcilab-disk1.vmdk
sed -e "s/@FILE_BYTES@/$(stat --format %s hcilab-disk1.vmdk)/" -e "s/@DISK_BYTES@/$((DISK_MIB << 20))/" "$template" >hcilab.ovf
sha256sum hcilab.ovf hcilab-disk1.vmdk | sed -E 's/^(\S+)  (.*)/SHA256(\2)= \1/' >hcilab.mf
# The standard wants ustar, with the descriptor first.
tar --create --format=ustar --owner=0 --group=0 --numeric-owner --file hcilab.ova hcilab.ovf hcilab.mf hcilab-disk1.vmdk
mv hcilab.ova ..
