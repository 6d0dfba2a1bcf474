#!/bin/sh
# shellcheck disable=SC2154 # least and gate are params
speed=$(cat "$HCILAB_STATE_DIR/../../../speed")
until [ -e "$gate" ]; do sleep 1; done
[ "$speed" -ge "$least" ] || { echo "too slow for this" >&2 && exit 1; }
echo "{\"metric\": \"speed\", \"value\": $speed, \"unit\": \"files/s\"}"
