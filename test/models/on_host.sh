#!/usr/bin/env bash
# on_host.sh HOST WORD...: what ssh would do, for a made-up host of cluster.py.
set -euo pipefail

exec ip netns exec "$1" unshare --uts sh -c "hostname $1; ${*:2}"
