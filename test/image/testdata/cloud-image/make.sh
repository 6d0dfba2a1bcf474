#!/usr/bin/env bash
# Makes FOLDER/cloud.vmdk: Debian's packages with guest/configure.sh, here, in
# place of hcilab's settings.
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/lib/common.sh
source "$here/../../../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/layers.sh
source "$repo/scripts/lib/layers.sh"
# shellcheck source=scripts/lib/base.sh
source "$repo/scripts/lib/base.sh"
PATH=$PATH:/usr/sbin:/sbin

features=()
make_disk "$here" "$1"
qemu-img convert -O vmdk "$1/base.qcow2" "$1/cloud.vmdk"
rm "$1/base.qcow2"
