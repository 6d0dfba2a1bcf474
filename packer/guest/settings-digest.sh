#!/usr/bin/env bash
# Prints a digest of all that configure.sh applies.
set -euo pipefail
cd "$(dirname "$0")"
find configure.sh masked.txt files -type f | LC_ALL=C sort | xargs sha256sum | sha256sum | cut -d' ' -f1
