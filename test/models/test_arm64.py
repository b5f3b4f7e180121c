"""Programs for AArch64, under qemu-user, agree with the interpreter. scripts/arm64 runs these."""

import json
import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file

import test_kernels as kernels
from agreement import assert_agree, assert_all_agree
from cases import flatten
from narrow import SOURCE, Sizes
from probes import random_sentences
from programs import (
    EXAMPLES,
    ROOT,
    WEFT,
    Argument,
    Program,
    attempt,
    call,
    run,
)
from test_quantized_kernels import assert_matches_interpreter

QEMU = ["qemu-aarch64", "-L", ROOT / ".deps/arm64"]


def build(folder: Path, *flags: Argument) -> list[Argument]:
    """Returns the command that runs the program."""
    result = attempt(WEFT, "build", *flags, "--cpu", "neon", "-o", folder / "program")
    if "scripts/arm64" in result.stderr or not shutil.which(QEMU[0]):
        pytest.skip("needs the runtime and the emulator that scripts/arm64 sets up")
    assert result.returncode == 0, result.stderr
    return [*QEMU, folder / "program"]


@pytest.fixture(scope="module")
def xlnet(odd_with_dropout, tmp_path_factory) -> Program:
    command = build(tmp_path_factory.mktemp("arm64"), *odd_with_dropout.flags)
    return Program(command, odd_with_dropout.weights)


def assert_calls_agree(emulated, interpreted, folder, examples, *arguments) -> None:
    """In outputs and in gradients."""
    actual = call(emulated, examples, *arguments, "--grad", folder / "actual")
    expected = call(interpreted, examples, *arguments, "--grad", folder / "expected")
    assert_all_agree(actual, expected)
    assert_agree(load_file(folder / "actual"), load_file(folder / "expected"))


@pytest.mark.parametrize("name", kernels.BATCHES)
def test_kernels(name, tmp_path):
    batch = kernels.BATCHES[name]
    kernels.assert_program_agrees(batch, tmp_path, build(tmp_path, batch.source))


def test_it_describes_itself(xlnet):
    code = json.loads(xlnet.run("info", "--json"))["code"]
    assert code == {"target": "cpu", "precision": "f32", "cpus": ["neon"], "chosen": "neon"}


def test_xlnet_outputs_and_gradients(xlnet, odd_with_dropout, tmp_path):
    case = odd_with_dropout
    flags = ["--weights", case.weights, "--batch", case.batch_size, "--carry-memory"]
    examples = flatten(case.batches())
    assert_calls_agree(
        xlnet.command, case.interpreted.command, tmp_path, examples, "predict", *flags
    )


def test_xlnet_trains_on_text(xlnet, odd_with_dropout, text, tmp_path):
    """This also learns a tokenizer, and draws permutations and dropout."""
    flags = ["pretrain", "--steps", 4, "--batch", 2]
    actual = xlnet.train(text, tmp_path / "actual", *flags)
    learned = ["--tokenizer", tmp_path / "actual/tokenizer.model"]
    expected = odd_with_dropout.interpreted.train(text, tmp_path / "expected", *flags, *learned)
    assert actual == pytest.approx(expected, rel=1e-4)


def test_probabilistic_transformer_outputs_and_gradients(tmp_path):
    for source in [EXAMPLES, Path(__file__).parent / "fields"]:
        shutil.copytree(source, tmp_path, dirs_exist_ok=True)
    model = [tmp_path / "encoder.weft", "-Dscores=uv", "-Droot_labels=6", "-Dlabel=19"]
    sentences = random_sentences([9, 1, 4, 19], vocab=11)
    flags = ["--seed", 1, "--batch", len(sentences)]
    interpreted = [WEFT, "interpret", *model, "--"]
    assert_calls_agree(build(tmp_path, *model), interpreted, tmp_path, sentences, *flags)


@pytest.mark.parametrize("kind", ["int8", "int4", "bf16"])
@pytest.mark.parametrize("cpu", ["neon", "neondot"])
def test_narrow_weights(cpu, kind, tmp_path):
    command = build(tmp_path, kernels.BATCHES["rows"].source)
    weights = Sizes().quantize(tmp_path, kind)
    run(WEFT, "build", SOURCE, "--config", weights, "--cpu", cpu, "-o", command[-1])
    assert_matches_interpreter(Program(command, weights), Sizes())
