#!/usr/bin/env bash
# Fails, naming each trace, unless the system at ROOT (default /) is sealed.
set -euo pipefail
shopt -s nullglob
root=${1:-}
status=0

found() {
  echo "error: not sealed: $*"
  status=1
}

[[ -e $root/etc/machine-id && ! -s $root/etc/machine-id ]] || found "/etc/machine-id is not an empty file"
for path in "$root"/{etc/ssh/ssh_host_*,etc/ssl/private/*snakeoil*,root/.ssh/*,home/*,var/lib/cloud/*} \
  "$root"/{var/lib/dbus/machine-id,var/lib/systemd/random-seed,etc/hcilab/plan.json,etc/hcilab/store.json}; do
  [[ ! -e $path ]] || found "${path#"$root"} exists"
done
while IFS=: read -r user _ id _; do
  ((id < 1000 || id >= 60000)) || found "the user $user exists"
done <"$root/etc/passwd"
while IFS=: read -r user password _; do
  [[ $password =~ ^[*!]+$ ]] || found "$user has a password, or needs none"
done <"$root/etc/shadow"
exit "$status"
