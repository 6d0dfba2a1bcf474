#!/bin/sh
# Stands in for the hypervisor's end of guestinfo, which QEMU lacks. Each value is a systemd credential.
test -x /usr/bin/vmware-rpctool || exit 2 # ESXi would need the real one
case $1 in
  "info-get "*)
    cat "/run/credentials/@system/${1#info-get }" 2>/dev/null && exit
    printf 'No value found' >&2
    exit 1
    ;;
  "info-set "*) ;;
  *) exit 2 ;;
esac
