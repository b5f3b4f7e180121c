"""GPU programs, run through OpenCL on whatever device there is."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from agreement import assert_agree
from bench.gpu import bundle, parity
from programs import WEFT, attempt, read_losses, read_weights, run
from test_kernels import BATCHES, assert_compiled_agrees
from tiers import quick_if
from tiny_lm import SOURCE as TINY_LM

needs_toolkit = pytest.mark.skipif(not shutil.which("ptxas"), reason="there is no CUDA toolkit")

# Without dropout, training has the kernels of the call. The tagger keeps its own.
SMALL = {
    "xlnet": {"width": 18, "head": 3, "depth": 9, "inner": 37, "drop": 0},
    "probabilistic_transformer": {},
    "rotary_decoder": {"width": 18, "depth": 10, "inner": 37},
}
# The driver takes long to compile, so the CUDA stand-in runs most of the quick cases.
QUICK = ["integers"]


@pytest.fixture(scope="module")
def opencl_lm(tmp_path_factory):
    path = tmp_path_factory.mktemp("opencl") / "tiny_lm"
    run(WEFT, "build", TINY_LM, "--target=opencl", "-o", path)
    return path


def pack(example: str, target: str, sizes: dict) -> bundle.Specimen:
    (specimen,) = (each for each in bundle.SPECIMENS if each.example == example)
    specimen = replace(specimen, settings=specimen.settings | sizes, targets=(target,))
    bundle.pack_specimen(specimen)
    return specimen


@pytest.mark.exhaustive
@pytest.mark.parametrize("example", SMALL)
def test_outputs_gradients_and_training_agree(example, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "BUNDLE", tmp_path)
    verdict = parity.compare(pack(example, "opencl", SMALL[example]), "opencl")
    assert verdict["holds"], verdict


def test_parity_notices_a_wrong_or_missing_number():
    expected = {"large": [3e6, 4e6], "small": [3.0, 4.0]}
    assert parity.distance(expected | {"small": [3.0, 4.5]}, expected) == pytest.approx(0.1)
    assert parity.distance(expected | {"small": [*parity.flatten([3, None])]}, expected) > 1


@pytest.mark.parametrize("name", [quick_if(name in QUICK, name) for name in BATCHES])
def test_kernels_agree_with_the_interpreter(name, tmp_path):
    assert_compiled_agrees(BATCHES[name], tmp_path, "--target=opencl")


def test_a_run_moves_between_a_cpu_and_a_device(opencl_lm, text, tmp_path):
    on_cpu = [WEFT, "run", TINY_LM, "--"]

    def train(command, out, steps):
        run(*command, "train", "--data", text, "--out", tmp_path / out, "--steps", steps)

    for steps, command in zip([3, 6, 9], [on_cpu, [opencl_lm], on_cpu], strict=True):
        train(command, "moved", steps)
        train(on_cpu, "stayed", steps)
    assert read_losses(tmp_path / "moved") == pytest.approx(read_losses(tmp_path / "stayed"), 1e-4)
    assert_agree(read_weights(tmp_path / "moved"), read_weights(tmp_path / "stayed"))


def refusal(program, *flags, **environment):
    arguments = [program, "call", "f", "--seed=0", *flags]
    result = attempt(*arguments, input='{"x": [1]}\n', env=os.environ | environment)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def build_sum(folder, target, width=4):
    source = folder / "sum.weft"
    source.write_text(
        f"use nn (normal)\ndim seq, width = {width}\nparam w: [width] ~ normal(1)\n"
        "entry f(x: [seq]) -> (y: [seq]) { return x * sum(w) }\n"
    )
    run(WEFT, "build", source, "--target", target, "-o", folder / "sum")
    return folder / "sum"


def test_a_program_says_which_is_missing(tmp_path):
    program = build_sum(tmp_path, "opencl", width=2**29)
    (tmp_path / "vendors").mkdir()
    assert "no driver" in refusal(program, OCL_ICD_VENDORS=str(tmp_path / "vendors"))
    assert "--device 99: this machine has only" in refusal(program, "--device=99")
    if "(a CPU)" in json.loads(run(program, "info", "--json"))["code"]["devices"][0]:
        assert "out of memory on" in refusal(program, POCL_MEMORY_LIMIT="1")


@needs_toolkit
def test_a_cuda_program_without_a_gpu_says_so(tmp_path):
    message = refusal(build_sum(tmp_path, "cuda"), CUDA_VISIBLE_DEVICES="")
    assert "no NVIDIA driver" in message or "finds no GPU" in message
