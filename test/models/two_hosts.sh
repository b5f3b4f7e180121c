#!/usr/bin/env bash
# two_hosts.sh COMMAND...: in a new network and mount namespace, runs three ranks on two made-up
# hosts that a virtual cable joins. Open MPI calls this again, in place of ssh, to reach the second.
set -euo pipefail

if [[ $1 == 10.0.0.2 ]]; then
  exec ip netns exec far unshare --uts sh -c "hostname far; ${*:2}"
fi

mount -t tmpfs none /run
ip netns add far
ip link add near type veth peer name far netns far
ip address add 10.0.0.1/24 dev near
ip -netns far address add 10.0.0.2/24 dev far
for device in lo near; do ip link set "$device" up; done
for device in lo far; do ip -netns far link set "$device" up; done

mpirun --allow-run-as-root --host 10.0.0.1:2,10.0.0.2:1 -n 3 --bind-to none --mca plm_rsh_agent "$0" \
  --mca btl self,tcp --mca pml ob1 --mca mpi_yield_when_idle 1 "$@"
# The gradients did cross the cable.
(($(ip netns exec far cat /sys/class/net/far/statistics/tx_bytes) > 500000))
