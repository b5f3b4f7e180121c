#!/bin/sh
# round-trip.sh SCRATCH MODEL [build flags]
set -e
scratch=$1
shift
weft schedule "$@" -o "$scratch.printed"
{
  echo 'schedule version 2'
  echo '* { tile() }'
  echo 'for avx* { * { vectorize(1) registers(1, 16) unroll(1) pack(tile) fuse(none) } }'
  echo 'for cuda { * { threads(64) in_flight(1) } }'
  tail -n +2 "$scratch.printed"
} >"$scratch.schedule"
weft build "$@" --emit plan -o "$scratch.plan"
weft build "$@" --emit plan --schedule "$scratch.schedule" | diff - "$scratch.plan"
weft schedule "$@" --schedule "$scratch.printed" | diff - "$scratch.printed"
