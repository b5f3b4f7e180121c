"""What the tests of ranks share."""

import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file

from agreement import assert_agree
from programs import Argument, Program, read_losses, read_weights

MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]
HYDRA = "mpiexec.hydra"
STEPS = 12
FLAGS = [f"--steps={STEPS}", "--batch=5"]


def need_hydra() -> None:
    if not shutil.which(HYDRA):
        pytest.skip("it needs Debian's mpich")


def training(program: Program, data: Path, out: Argument, *flags: Argument) -> list[Argument]:
    files = ["--weights", program.weights, "--data", data, "--out", out]
    return [*program.command, "train", *files, *flags]


def as_task(rank: int, count: int) -> list[Argument]:
    """What a plain srun tells a task, for tests that must see each rank end by itself."""
    step = ["SLURM_JOB_ID=1", "SLURM_STEP_ID=0", f"SLURM_STEP_NUM_TASKS={count}"]
    return ["env", *step, f"SLURM_PROCID={rank}", f"SLURM_GTIDS={rank}", "SLURM_LOCALID=0"]


def assert_same_run(found: Path, expected: Path, steps: int = STEPS) -> None:
    assert read_losses(found) == pytest.approx(read_losses(expected), rel=1e-4)
    assert_agree(read_weights(found), read_weights(expected), 1e-3)
    states = [load_file(folder / f"state-{steps}.safetensors") for folder in [found, expected]]
    assert_agree(*states, 1e-3)
