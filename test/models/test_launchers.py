"""Every launcher's ranks train as one process does, and a program in an allocation is alone."""

import re
import shlex
import sys

import pytest

import stand_in
from cluster import cluster
from programs import WEFT, attempt, read_losses, run
from ranks import FLAGS, HYDRA, MPIRUN, assert_same_run, need_hydra, training
from tiny_lm import SOURCE as TINY_LM


@pytest.fixture(scope="module")
def xlnet(odd_with_dropout):
    return odd_with_dropout.compiled


def test_hydra(xlnet, text, alone, tmp_path):
    need_hydra()
    said = run(HYDRA, "-n", 3, *training(xlnet, text, tmp_path, *FLAGS))
    assert said.count("Trained to step") == 1
    assert_same_run(tmp_path, alone)


def test_a_launcher_with_no_store_that_we_speak_to_is_refused(xlnet, text, tmp_path):
    command = training(xlnet, text, tmp_path / "run", *FLAGS)
    result = attempt("env", "PMI_RANK=0", "PMI_SIZE=2", *command)
    assert result.returncode == 1
    assert "use srun, Open MPI's mpirun, or mpiexec without -pmi-port" in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_launcher_can_start_independent_runs(xlnet, text, alone, tmp_path):
    first, second = (training(xlnet, text, tmp_path / name, *FLAGS, "--alone") for name in "ab")
    run(*MPIRUN, "-n", 1, *first, ":", "-n", 1, *second)
    for name in "ab":
        assert_same_run(tmp_path / name, alone)


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with cluster() as hosts:
        yield hosts.start_slurm(tmp_path_factory.mktemp("slurm"))


SBATCH = "sbatch --wait --output=$PWD/said --ntasks=3 --wrap"
TORCHRUN = f"{sys.executable} -m torch.distributed.run --nproc-per-node=2 --no-python"
JOBS = {
    "none": "srun --nodes=2 --ntasks=3 $TRAIN",
    "pmi2": "srun --nodes=2 --ntasks=3 --mpi=pmi2 $TRAIN",
    "pmix": "srun --nodes=2 --ntasks=3 --mpi=pmix $TRAIN",
    "one-node": "srun --nodes=1 --ntasks=3 $TRAIN",
    "one-task": "salloc --ntasks=3 srun --nodes=1 --ntasks=1 $TRAIN",
    "two-parts": "salloc --nodes=2 --ntasks=3 srun -N1 -n1 $TRAIN : -N1 -n1 $TRAIN",
    "salloc": "salloc --ntasks=3 $TRAIN",
    "sbatch": f"{SBATCH} '$TRAIN'; cat said",
    "sbatch-srun": f"{SBATCH} 'srun $TRAIN'; cat said",
    "sbatch-from-a-step": "srun --ntasks=2 --mpi=pmi2 sh -c "
    + shlex.quote(f"[ $SLURM_PROCID = 0 ] || {SBATCH} '$TRAIN'")
    + "; cat said",
    "typed-in-a-step": "echo '$TRAIN; exit' | script -qec 'srun --ntasks=2 --pty bash --norc' log",
    "openmpi": f"salloc --nodes=3 {shlex.join(MPIRUN)} $TRAIN",
    "hydra": f"salloc --nodes=3 {HYDRA} $TRAIN",
    "torchrun": f"srun --ntasks=1 {TORCHRUN} $TRAIN",
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", JOBS)
def test_under_slurm_there_is_one_run(xlnet, text, alone, slurm, name, tmp_path):
    if name == "hydra":
        need_hydra()
    command = shlex.join(map(str, training(xlnet, text, "run", *FLAGS, "--rank-timeout=5")))
    said = run(*slurm, f"TRAIN={command}", "sh", "-ec", f"cd {tmp_path}; {JOBS[name]}")
    assert said.count("Trained to step") == 1
    assert "already finished" not in said
    assert_same_run(tmp_path / "run", alone)


@pytest.fixture(scope="module")
def on_gpu(text, tmp_path_factory):
    """A command that lacks only its --out, and the losses that the interpreter has for it."""
    folder = tmp_path_factory.mktemp("gpu")
    run(WEFT, "build", TINY_LM, "--target=cuda", "--only=learn", "-o", folder / "program")
    flags = ["train", "--data", text, "--steps=4", "--batch=3", "--out"]
    run(WEFT, "interpret", TINY_LM, "--", *flags, folder / "run")
    return [folder / "program", *flags], read_losses(folder / "run")


def gpus_taken(launcher, on_gpu, out):
    """By rank, as the machine numbers them."""
    command, losses = on_gpu
    with stand_in.running(devices=["8.0"] * 2) as reports:
        result = attempt(*launcher, *command, out)
    assert result.returncode == 0, result.stderr
    assert read_losses(out) == pytest.approx(losses, rel=1e-4)
    notes = sorted(re.findall(r"rank (\d) is using device \d, Stand-in (\d)", result.stderr))
    assert sum(report["launches"] > 0 for report in reports) == len(notes)
    return [int(gpu) for _, gpu in notes]


@stand_in.needs_stand_in
def test_ranks_take_the_gpus_that_they_see(on_gpu, tmp_path):
    assert gpus_taken([*MPIRUN, "-n", 3], on_gpu, tmp_path / "all") == [0, 1, 0]
    one_each = 'CUDA_VISIBLE_DEVICES=$((1 - OMPI_COMM_WORLD_RANK)) exec "$@"'
    launcher = [*MPIRUN, "-n", 2, "sh", "-c", one_each, "sh"]
    assert gpus_taken(launcher, on_gpu, tmp_path / "one") == [1, 0]


@pytest.mark.exhaustive
@stand_in.needs_stand_in
@pytest.mark.parametrize("flag", ["--gpus-per-task=1", "--gpus-per-node=2"])
def test_tasks_take_the_gpus_that_slurm_gave(on_gpu, slurm, flag, tmp_path):
    launcher = [*slurm, "srun", "--nodes=2", "--ntasks=4", "--ntasks-per-node=2", flag]
    assert gpus_taken(launcher, on_gpu, tmp_path) == [0, 1, 0, 1]
