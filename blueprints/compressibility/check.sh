#!/bin/bash
# Reads back the start of the first disk, and fails unless it compresses as was asked and its filler is not zeros.
set -euo pipefail
asked=${compressible:?}
bytes=$((16 << 20))

dd if="${data_0:?}" of=sample bs=1M count=$((bytes >> 20)) iflag=direct status=none
saved=$((100 - ($(gzip -c sample | wc -c) * 100 + bytes / 2) / bytes))
zeros=$(($(tr -cd '\0' <sample | wc -c) * 100 / bytes))

echo "{\"metric\": \"compressed_away\", \"value\": $saved, \"unit\": \"%\"}"
if ((saved < asked - 3 || saved > asked + 3 || zeros > 1)); then
  echo "The data should be $asked% compressible, but gzip saves $saved% and $zeros% of it is zeros. Check write-$asked.fio." >&2
  exit 1
fi
