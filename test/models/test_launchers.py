"""Every launcher's ranks train as one process does, and a program in an allocation is alone."""

import shlex
import sys

import pytest

from cluster import cluster
from programs import attempt, run
from ranks import FLAGS, HYDRA, MPIRUN, assert_same_run, need_hydra, training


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
    "typed-in-a-step": "script -qec \"srun --ntasks=2 --pty bash --norc -ic '\\$TRAIN; exit'\" log",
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
