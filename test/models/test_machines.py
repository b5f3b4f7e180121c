"""Ranks on three made-up hosts, which lose a rank or a link."""

import os
import signal
import time
from contextlib import ExitStack

import pytest

from cluster import HOSTS, SSH, cluster
from processes import started, wait_until
from programs import attempt, read_losses, read_weights, run
from ranks import FLAGS, HYDRA, MPIRUN, as_task, assert_same_run, need_hydra, training

LONG = ["--steps=40", "--batch=5", "--save-every=4"]
SOON = "--rank-timeout=3"
RESUMES = "the same command resumes from the last checkpoint"
exhaustive = pytest.mark.exhaustive


@pytest.fixture(scope="module")
def xlnet(odd_with_dropout):
    return odd_with_dropout.compiled


@pytest.fixture
def hosts():
    with cluster() as made:
        yield made


def tasks(hosts, command):
    return [hosts.on(host, *as_task(rank, 3), *command) for rank, host in enumerate(HOSTS)]


def ending_of(job):
    # The limit only turns a hang into a failure.
    status = job.wait(timeout=200)
    # A launcher's daemon that is cut off may keep the pipe open.
    os.set_blocking(job.stderr.fileno(), False)
    return status, (job.stderr.buffer.read() or b"").decode()


def run_together(commands, meanwhile=lambda first: None):
    """Returns the status and the messages of each."""
    with ExitStack() as stack:
        jobs = [stack.enter_context(started(*command)) for command in commands]
        meanwhile(jobs[0])
        return list(map(ending_of, jobs))


def train_together(commands):
    endings = run_together(commands)
    assert not any(status for status, _ in endings), endings
    return "".join(messages for _, messages in endings)


@pytest.fixture(scope="module")
def unbroken(xlnet, text, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    run(*MPIRUN, "-n", 3, *training(xlnet, text, out, *LONG))
    return out


def after_a_checkpoint(hosts, program, out, fault):
    """The leader is paused meanwhile, so that the run cannot be over first."""

    def meanwhile(job):
        wait_until(lambda: hosts.processes("ash", program), job)
        [leader] = hosts.processes("ash", program)
        wait_until((out / "weights.safetensors").exists, job)
        os.kill(leader, signal.SIGSTOP)
        action, *victims = fault.split()
        if action == "kill":
            os.kill(*hosts.processes(*victims, program), signal.SIGKILL)
        else:
            getattr(hosts, action)(*victims)
        if fault != "kill ash":
            os.kill(leader, signal.SIGCONT)

    return meanwhile


def assert_resumes(hosts, commands, out, unbroken):
    hosts.mend()
    assert train_together(commands).count("resuming the run") == 1
    assert read_losses(out) == read_losses(unbroken)
    expected = read_weights(unbroken)
    assert all(read_weights(out)[name].equal(tensor) for name, tensor in expected.items())
    assert not list(out.glob(".*"))


@pytest.mark.parametrize(
    ("fault", "flags", "cause"),
    [
        ("kill elm", [], "rank 1 on elm has ended"),
        ("kill ash", [], "rank 0 on ash has ended"),
        ("cut oak", [SOON], "has been silent for 3 seconds"),
        pytest.param("cut ash", [SOON], "has been silent for 3 seconds", marks=exhaustive),
        pytest.param("separate elm oak", [SOON], "has been silent for 3 seconds", marks=exhaustive),
        pytest.param("cut elm", [], "has been silent for 60 seconds", marks=exhaustive),
    ],
)
def test_every_survivor_fails_and_the_run_resumes(
    xlnet, text, unbroken, hosts, fault, flags, cause, tmp_path
):
    commands = tasks(hosts, training(xlnet, text, tmp_path, *LONG, *flags))
    endings = run_together(commands, after_a_checkpoint(hosts, *xlnet.command, tmp_path, fault))
    for rank, (host, (status, messages)) in enumerate(zip(HOSTS, endings, strict=True)):
        if fault != f"kill {host}":
            assert status == 1
            assert messages.count(f"error: rank {rank}: ") == 1
            assert cause in messages
            assert RESUMES in messages
    assert_resumes(hosts, commands, tmp_path, unbroken)


@exhaustive
@pytest.mark.parametrize("frozen", [["oak"], list(HOSTS)])
def test_a_frozen_rank_is_lost_but_a_suspended_job_goes_on(xlnet, text, hosts, frozen, tmp_path):
    def meanwhile(job):
        wait_until((tmp_path / "weights.safetensors").exists, job)
        ranks = [rank for host in frozen for rank in hosts.processes(host, *xlnet.command)]
        for rank in ranks:
            os.kill(rank, signal.SIGSTOP)
        time.sleep(6)
        for rank in ranks:
            os.kill(rank, signal.SIGCONT)

    command = training(xlnet, text, tmp_path, "--steps=200", "--save-every=4", SOON)
    for status, messages in run_together(tasks(hosts, command), meanwhile):
        assert status == ("rank 2 on oak has been silent" in messages) == (frozen == ["oak"])


def launcher_across(hosts, name, folder):
    everywhere = ",".join(HOSTS)
    if name == "openmpi":
        return hosts.on("ash", *MPIRUN, "--host", everywhere, "--mca", "plm_rsh_agent", SSH)
    if name == "hydra":
        need_hydra()
        return hosts.on("ash", HYDRA, "-hosts", everywhere, "-launcher=rsh", "-launcher-exec", SSH)
    # With no store to abort through, srun would wait until Slurm finds that the node is down.
    flags = ["--wait=2"] if name == "none" else []
    return [*hosts.start_slurm(folder), "srun", "--nodes=3", f"--mpi={name}", *flags]


@pytest.mark.parametrize(
    ("launcher", "fault"),
    [
        pytest.param(
            launcher, fault, marks=[] if (launcher, fault) == ("openmpi", "cut oak") else exhaustive
        )
        for launcher in ["openmpi", "hydra", "none", "pmi2", "pmix"]
        for fault in ["kill oak", "cut oak"]
    ],
)
def test_a_launchers_job_fails_and_resumes(xlnet, text, unbroken, hosts, launcher, fault, tmp_path):
    out = tmp_path / "run"
    command = launcher_across(hosts, launcher, tmp_path) + training(xlnet, text, out, *LONG, SOON)
    [(status, messages)] = run_together(
        [command], after_a_checkpoint(hosts, *xlnet.command, out, fault)
    )
    assert status != 0
    # A launcher that sees a rank die may kill the others before they have printed.
    if fault == "cut oak" or launcher == "none":
        assert "rank 2 on oak has" in messages
    while any(hosts.processes(host, *xlnet.command) for host in HOSTS):
        time.sleep(0.01)
    sent = hosts.bytes_sent("oak")
    assert_resumes(hosts, [command], out, unbroken)
    assert hosts.bytes_sent("oak") - sent > 500_000


def test_ranks_listen_only_on_the_named_network_and_only_until_they_have_met(
    xlnet, text, alone, hosts, tmp_path
):
    hosts.script("ip -netns ash link add other up type veth", "ip -netns ash link set veth0 up")
    hosts.script("ip -netns ash address add 10.9.0.1/24 dev other")
    # The leader stops at its --valid until something is written to it.
    os.mkfifo(valid := tmp_path / "valid.txt")
    out = tmp_path / "run"
    leader, *others = tasks(
        hosts, training(xlnet, text, out, *FLAGS, "--interface=cable", "--valid", valid)
    )
    with started(*leader) as first:
        wait_until(lambda: list(out.glob(".ranks-*")), first)
        assert [address.split(":")[0] for address in hosts.listening("ash")] == [HOSTS["ash"]]

        def meanwhile(_):
            with valid.open("w") as held_out:
                assert not any(map(hosts.listening, HOSTS))
                held_out.write(text.read_text())

        assert [status for status, _ in run_together(others, meanwhile)] == [0, 0]
        assert first.wait() == 0
    assert_same_run(out, alone)


@exhaustive
def test_ranks_find_the_network_that_connects_them(xlnet, text, alone, hosts, tmp_path):
    # Each host has a bridge of its own at one address, as Docker makes, and one that is a dead end.
    for number, host in enumerate(HOSTS, 1):
        hosts.script(
            f"ip -netns {host} address flush dev cable",
            f"ip -netns {host} address add 10.8.0.{number}/32 dev cable",
            f"ip -netns {host} address add fd00::{number}/64 dev cable nodad",
            f"ip -netns {host} link add docker0 up type bridge",
            f"ip -netns {host} address add 172.17.0.1/16 dev docker0",
            f"ip -netns {host} route add default dev docker0",
        )
    train_together(tasks(hosts, training(xlnet, text, tmp_path, *FLAGS)))
    assert_same_run(tmp_path, alone)


def test_a_rank_that_fails_tells_the_others_why(xlnet, text, hosts, tmp_path):
    commands = tasks(hosts, training(xlnet, text, tmp_path, *FLAGS))
    commands[2] += ["--tokenizer", tmp_path / "missing.model"]
    endings = run_together(commands)
    assert all(status == 1 and "missing.model" in messages for status, messages in endings)
    assert all("rank 2 has failed" in messages for _, messages in endings[:2])


@exhaustive
def test_ranks_that_cannot_meet_give_up(xlnet, text, hosts, tmp_path):
    def command(out):
        return training(xlnet, text, tmp_path / out, *FLAGS, "--rank-timeout=1")

    [leader, _, _], [_, stray, _] = tasks(hosts, command("here")), tasks(hosts, command("there"))
    (led, missed), (strayed, waited) = run_together([leader, stray])
    assert led == strayed == 1
    assert "after 5 seconds, 2 of the 3 ranks, first rank 1, did not join" in missed
    assert "rank 0 has not appeared" in waited
    assert "srun --mpi=pmi2" in waited
    assert not list(tmp_path.glob("*/*"))
    unknown = attempt(*leader, "--interface=ib7")
    assert unknown.returncode == 2
    assert "--interface: ash has no 'ib7'" in unknown.stderr
