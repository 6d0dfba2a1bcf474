#!/bin/sh
# turn.sh "KIND RATE" ends when it is the caller's turn. Of all who wait for a KIND, RATE go on in
# each second of the clock; with a RATE of 0, nobody waits. pace.tf says why.
#
# A turn is a file that is named for its second. No lock is held, so an interrupt leaves none behind.
set -eu
kind=${1% *} rate=${1#* }
[ "$rate" -gt 0 ] || exit 0

turns=${TF_DATA_DIR:-.terraform}/hcilab-turns
mkdir -p "$turns"
find "$turns" -type f -mmin +60 -exec rm -f {} + 2>/dev/null || true

now=$(date +%s)
turn=$((now * rate))
set -C # of several who make the same file, one succeeds
until true 2>/dev/null >"$turns/$kind-$rate-$turn"; do
  [ -e "$turns/$kind-$rate-$turn" ] || { echo "cannot write in $turns, so Prism Central may refuse some requests" >&2 && exit 1; }
  turn=$((turn + 1))
done
exec sleep $((turn / rate - now))
