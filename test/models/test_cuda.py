"""Unmodified CUDA programs, run on the stand-in for the driver and cuBLASLt."""

import itertools
import json

import pytest

import stand_in
from agreement import assert_agree
from bench.gpu import bundle, parity
from probes import defines
from programs import EXAMPLES, WEFT, attempt, run
from random_programs import PRECISIONS, faults_of
from stand_in import total
from test_gpu import SMALL, build_sum, pack
from test_kernels import BATCHES, Batch, assert_compiled_agrees, call, lengths
from test_other_architectures import DECODER
from tiers import quick_if
from toys import RHYMES, rhymes, treebank

pytestmark = stand_in.needs_stand_in

# Each kind of device gets its share of the tests.
DEVICES = {"f32": ["8.6"], "tf32": ["8.0"], "bf16": ["9.0"], "bf16-no-cublas": ["8.6"]}
QUICK_MODELS = {"xlnet": "bf16"}
QUICK_KERNELS = {"indexing": "f32", "extremes": "f32", "sums": "tf32", "subsets": "bf16"}
QUICK_KERNELS |= {"loops": "f32"}

# The words of a toy text, and the sizes of an XLNet that can learn it.
XLNET = {"layers": 1, "width": 18, "head": 3, "depth": 9, "inner": 37, "vocab": 40, "drop": 0}


def cases(names, quick: dict[str, str]):
    # Rounding to bf16 changes which of two close pixels a pooling takes, and so their gradients.
    pairs = (each for each in itertools.product(names, PRECISIONS) if each != ("images", "bf16"))
    return [quick_if(quick.get(name) == precision, name, precision) for name, precision in pairs]


def assert_parity(example: str, target: str, sizes: dict) -> list[stand_in.Report]:
    specimen = pack(example, target, sizes)
    with stand_in.running(devices=DEVICES[target]) as reports:
        verdict = parity.compare(specimen, target, trainings=1)
    assert verdict["holds"], verdict
    assert reports[-1]["graph_replays"] >= bundle.STEPS
    assert (total(reports, "tensor_core_instructions") > 0) == (target != "f32")
    return reports


@pytest.mark.parametrize(("example", "precision"), cases(SMALL, QUICK_MODELS))
def test_small_models_agree_and_train_through_graphs(example, precision, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "BUNDLE", tmp_path)
    assert_parity(example, precision, SMALL[example])


@pytest.mark.exhaustive
@pytest.mark.parametrize("target", DEVICES)
@pytest.mark.parametrize("example", ["xlnet", "rotary_decoder"])
def test_models_that_are_large_enough_for_cublas_agree(example, target, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "BUNDLE", tmp_path)
    reports = assert_parity(example, target, {})
    assert (total(reports, "matmuls") > 0) == (target != "bf16-no-cublas")


def assert_batch_agrees(batch: Batch, precision: str, folder, *flags: str) -> stand_in.Report:
    flags = ("--target=cuda", f"--precision={precision}", *flags)
    with stand_in.running(devices=DEVICES[precision]) as reports:
        if precision == "f32":
            assert_compiled_agrees(batch, folder, *flags)
        else:
            expected = call(batch, folder / "exact", [WEFT, "interpret", batch.source, "--"])
            found = call(batch, folder / "found", [WEFT, "run", batch.source, *flags, "--"])
            assert_agree(found, expected, PRECISIONS[precision][1])
    return reports[-1]


@pytest.mark.parametrize(("name", "precision"), cases(BATCHES, QUICK_KERNELS))
def test_kernels_agree_with_the_interpreter(name, precision, tmp_path):
    assert assert_batch_agrees(BATCHES[name], precision, tmp_path)["launches"] > 0


@pytest.mark.parametrize("uses_cublas", [True, quick_if(False, False)])
@pytest.mark.parametrize("precision", PRECISIONS)
def test_large_matmuls_agree(precision, uses_cublas, tmp_path):
    batch = Batch("../large_matmuls", "feed", lengths(seq=[67, 0, 1, 18]))
    report = assert_batch_agrees(batch, precision, tmp_path, *["--no-cublas"] * (not uses_cublas))
    assert (report["matmuls"] > 0) == uses_cublas


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Weights from the interpreter, sure enough of their toy text that rounding changes no word."""
    runs = {}

    def train(example: str, settings: dict, text: str, *flags: str):
        if example not in runs:
            folder = runs[example] = tmp_path_factory.mktemp(example)
            (folder / "data").write_text(text)
            source = [EXAMPLES / f"{example}.weft", *defines(settings)]
            flags += (f"--data={folder / 'data'}", f"--out={folder / 'run'}", "--threads=1")
            run(WEFT, "interpret", *source, "--", "train", *flags)
        return runs[example] / "run"

    return train


def predict_alike(source: list, task: str, precision: str, text: str, *flags) -> str:
    source, arguments = [*source, f"--only={task}"], ["--", "predict", task, *flags]
    with stand_in.running(devices=DEVICES[precision]) as reports:
        target = ["--target=cuda", f"--precision={precision}"]
        found = run(WEFT, "run", *source, *target, *arguments, input=text)
    assert total(reports, "launches") > 0
    assert found == run(WEFT, "interpret", *source, *arguments, input=text)
    return found


@pytest.mark.parametrize("precision", [quick_if(each == "bf16", each) for each in PRECISIONS])
def test_the_decoder_generates(precision, trained):
    weights = trained("rotary_decoder", DECODER, rhymes(), "--steps=130", "--batch=2")
    source = [EXAMPLES / "rotary_decoder.weft", *defines(DECODER)]
    flags = [f"--weights={weights}", "--greedy", "--length=5", "--batch=3"]
    flags += [f"--prompt=\n{first} in" for first, _ in RHYMES]
    text = predict_alike(source, "generate", precision, "", *flags)
    assert text.split() == " ".join(f"{a} in {b} , {a} on {b}" for a, b in RHYMES).split()


@pytest.mark.exhaustive
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("task", ["generate", "fill"])
def test_xlnet_generates(task, precision, trained):
    recipe = {"length": 16, "predictions": 4, "reuse": 8, "memory_length": 8, "rate": 0.02}
    weights = trained("xlnet", XLNET | recipe, rhymes() * 4, "--steps=150", "--batch=4")
    source = [EXAMPLES / "xlnet_lm.weft", f"--config={weights}"]
    flags = [f"--weights={weights}", "--greedy", *["--length=5"] * (task == "generate")]
    text = "cat in <mask> , cat <mask>\n" if task == "fill" else "cat in\ndog in log ,\n"
    assert predict_alike(source, task, precision, text, *flags) != text


@pytest.mark.exhaustive
@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_tagger_predicts(precision, trained):
    settings = {"label": 9, "channel": 3, "column": "xpos", "rate": 0.05}
    weights = trained("probabilistic_transformer", settings, treebank(), "--epochs=15", "--batch=4")
    source = [EXAMPLES / "probabilistic_transformer.weft", *defines(settings), "--only=tag"]
    flags = [f"--weights={weights}", f"--data={weights.parent / 'data'}", "--json"]
    with stand_in.running(devices=DEVICES[precision]):
        target = ["--target=cuda", f"--precision={precision}"]
        found = run(WEFT, "run", *source, *target, "--", "eval", *flags)
    expected = json.loads(run(WEFT, "interpret", *source, "--", "eval", *flags))
    assert json.loads(found) == pytest.approx(expected, PRECISIONS[precision][1])


@pytest.mark.parametrize(("seed", "precision"), cases(range(2, 4), {2: "bf16"}))
def test_random_programs_agree(seed, precision, tmp_path):
    with stand_in.running(devices=DEVICES[precision]) as reports:
        assert not faults_of(seed, tmp_path, ["--target=cuda"], precision)
    assert total(reports, "launches") > 0


def test_a_program_sees_the_devices_that_the_environment_gives(tmp_path, monkeypatch):
    program = build_sum(tmp_path, "cuda", width=2**20)
    with stand_in.running(devices=["8.0", "8.6", "9.0"], memory=2**20):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,1")
        devices = json.loads(run(program, "info", "--json"))["code"]["devices"]
        result = attempt(program, "call", "f", "--seed=0", "--device=1", input='{"x": [1]}\n')
    assert devices == ["Stand-in 2 (sm_90)", "Stand-in 1 (sm_86)"]
    assert result.returncode == 1
    assert "out of memory on Stand-in 1" in result.stderr
