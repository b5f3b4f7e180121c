"""Made-up hosts on a virtual switch, and a Slurm for them.

All of it lies in namespaces that end with one process, so nothing can be left behind, and no packet
can reach a real network.
"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from processes import children_of
from programs import Argument, attempt, run

HOSTS = {"ash": "10.0.0.1", "elm": "10.0.0.2", "oak": "10.0.0.3"}
SSH = Path(__file__).with_name("on_host.sh")
IS_ROOT = os.geteuid() == 0
ISOLATED = ["unshare", *([] if IS_ROOT else ["--map-root-user"]), "--net", "--mount"]
ISOLATED += ["--pid", "--fork", "--kill-child", "--mount-proc"]

SLURM_CONF = """\
ClusterName=test
SlurmctldHost=ash
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n.pid
SlurmctldPidFile=/run/slurm/controller.pid
TmpFS=/run/slurm/%n
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
SelectTypeParameters=CR_CPU
GresTypes=gpu
NodeName=ash,elm,oak CPUs=4 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""


@dataclass(frozen=True)
class Cluster:
    holder: int

    def at_switch(self, *command: Argument) -> list[Argument]:
        user = [] if IS_ROOT else ["--user", "--preserve-credentials"]
        return ["nsenter", "--target", self.holder, *user, "--net", "--mount", "--pid", *command]

    def on(self, host: str, *command: Argument) -> list[Argument]:
        # The shell stays, since nsenter would stop for good when its own child is paused.
        named = ["unshare", "--uts", "sh", "-c", f'hostname {host}; "$@"; exit', "sh"]
        return self.at_switch("ip", "netns", "exec", host, *named, *command)

    def script(self, *lines: str) -> None:
        run(*self.at_switch("sh", "-ec", "\n".join(lines)))

    def cut(self, host: str) -> None:
        """The host keeps its carrier and hears of no error: its packets just vanish."""
        self.script(f"ip link set {host} nomaster")

    def separate(self, *hosts: str) -> None:
        """These lose each other, and still reach the rest."""
        self.script(*(f"ip link set {host} type bridge_slave isolated on" for host in hosts))

    def mend(self) -> None:
        for host in HOSTS:
            self.script(
                f"ip link set {host} master switch",
                f"ip link set {host} type bridge_slave isolated off",
                f"ip -netns {host} neighbour flush all",
            )

    def processes(self, host: str, program: Argument) -> list[int]:
        network = Path(f"/proc/{self.holder}/root/run/netns/{host}")
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "exe").samefile(program) and (process / "ns/net").samefile(network):
                    found.append(int(process.name))
        return found

    def listening(self, host: str) -> list[str]:
        """The addresses, with their ports."""
        return [line.split()[3] for line in run(*self.on(host, "ss", "-Hltn")).splitlines()]

    def bytes_sent(self, host: str) -> int:
        return int(run(*self.on(host, "cat", "/sys/class/net/cable/statistics/tx_bytes")))

    def start_slurm(self, folder: Path) -> list[Argument]:
        """Returns what to put before Slurm's commands. Each node has two GPUs, in name only."""
        if not IS_ROOT or not all(map(shutil.which, ["slurmctld", "slurmd", "srun", "munged"])):
            pytest.skip("it needs root, and Debian's slurmctld, slurmd, slurm-client and munge")
        (folder / "slurm.conf").write_text(SLURM_CONF)
        (folder / "gres.conf").write_text("Name=gpu File=/run/gpu[0-1]\n")
        # No plug-in uses cgroups, but slurmd would look for them.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        settings = f"SLURM_CONF={folder / 'slurm.conf'}"
        self.script(
            f"export {shlex.quote(settings)}; cd /run; exec </dev/null >log 2>&1",
            *(f"mkdir -p slurm/{host}" for host in HOSTS),
            "mknod gpu0 c 1 3; mknod gpu1 c 1 5; mungekey --keyfile munge.key",
            f"{SSH} ash munged --force --key-file=/run/munge.key --socket=/run/munge.socket"
            " --pid-file=/run/munge.pid --seed-file=/run/munge.seed --log-file=/run/munge.log",
            f"{SSH} ash slurmctld -D &",
            *(f"{SSH} {host} slurmd -D &" for host in HOSTS),
        )
        return self.on("ash", "env", settings)


@contextmanager
def cluster() -> Iterator[Cluster]:
    probe = (
        "mount -t tmpfs none /run; ip netns add a; ip link add type veth; ip link add type bridge"
    )
    if (result := attempt(*ISOLATED, "sh", "-ec", probe)).returncode != 0:
        pytest.skip(f"this user cannot make a network of its own: {result.stderr}")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # The shell reaps orphans, and ends when its input does.
    with subprocess.Popen([*ISOLATED, "sh", "-c", "echo; cat; :"], text=True, **pipes) as holder:
        holder.stdout.readline()
        hosts = Cluster(*children_of(holder))
        lines = ["mount -t tmpfs none /run", "echo 127.0.0.1 localhost >/run/hosts"]
        lines += ["mount --bind /run/hosts /etc/hosts", "ip link add switch up type bridge"]
        for host, address in HOSTS.items():
            lines += [
                f"echo {address} {host} >>/run/hosts",
                f"ip netns add {host}",
                f"ip link add {host} up master switch type veth peer name cable netns {host}",
                f"ip -netns {host} address add {address}/24 dev cable",
                f"ip -netns {host} link set cable up",
                f"ip -netns {host} link set lo up",
            ]
        hosts.script(*lines)
        yield hosts
