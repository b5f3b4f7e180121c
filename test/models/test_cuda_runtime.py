"""How a CUDA program finds cuBLASLt, what it gives it, and how it shares a process."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import stand_in
from agreement import TOLERANCE, assert_agree, assert_all_agree
from programs import ROOT, WEFT, attempt, call, read_weights, run

pytestmark = stand_in.needs_stand_in

HERE = Path(__file__).parent
ODD, LEARNED = HERE / "odd_matmuls.weft", HERE / "learned_tags.weft"
PACKAGES = "lib/python3.12/site-packages"
PYTHON_PATH = {"PYTHONPATH": str(ROOT / "python")}


@pytest.fixture(scope="module")
def odd_programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    for precision in ["f32", "bf16"]:
        run(WEFT, "build", ODD, "--target=cuda", "--precision", precision, "-o", folder / precision)
    return folder


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    """A folder with the library, its data of five tags, and the interpreter's run."""
    folder = tmp_path_factory.mktemp("tagger")
    run(WEFT, "build", LEARNED, "--target=cuda", "--library", "-o", folder / "libtagger.so")
    sentence = "".join(f"{n + 1}\tw{n % 3}\t_\tT{n}\tT{n}\t_\t0\t_\t_\t_\n" for n in range(5))
    (folder / "data.conllu").write_text(f"{sentence}\n" * 4)
    flags = ["--data", folder / "data.conllu", "--steps=3", "--out", folder / "run"]
    run(WEFT, "interpret", LEARNED, "--", "train", *flags)
    return folder


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", TOLERANCE), ("bf16", 2e-2)])
def test_matmuls_of_odd_sizes_are_aligned(precision, tolerance, odd_programs, tmp_path):
    generator = torch.Generator().manual_seed(0)
    examples = [
        {"x": torch.randn(len(labels), 257, generator=generator).tolist(), "labels": labels}
        for labels in [[1026, 0, 1024], [5, 1023]]
    ]

    def results(*command):
        outputs = call(command, examples, "score", "--seed=1", "--grad", tmp_path / "gradients")
        return [*outputs, load_file(tmp_path / "gradients")]

    with stand_in.running() as reports:
        actual = results(odd_programs / precision)
    assert_all_agree(actual, results(WEFT, "interpret", ODD, "--"), tolerance)
    assert stand_in.total(reports, "matmuls") >= 5
    assert stand_in.total(reports, "unaligned_matmuls") == 0


def test_a_long_odd_side_leaves_only_a_remainder_to_the_slow_kernels(tmp_path):
    run(WEFT, "build", ODD, "-Dwidth=256", "--target=cuda", "-o", tmp_path / "program")
    example = {"x": [[0.5] * 256], "labels": [1026]}
    with stand_in.running() as reports:
        call([tmp_path / "program"], [example], "score", "--seed=1", "--grad", tmp_path / "grad")
    # Three of the 1,027 words, in the logits and in both of their gradients.
    assert stand_in.total(reports, "unaligned_multiply_adds") == 3 * 3 * 256


def test_a_learned_size_is_aligned(tagger, tmp_path):
    script = "import sys, weft; weft.load(sys.argv[1]).train(data=sys.argv[2], out='run', steps=3)"
    with stand_in.running() as reports:
        arguments = [tagger / "libtagger.so", tagger / "data.conllu"]
        run(sys.executable, "-c", script, *arguments, cwd=tmp_path, env=os.environ | PYTHON_PATH)
    assert_agree(read_weights(tmp_path / "run"), read_weights(tagger / "run"))
    assert stand_in.total(reports, "matmuls") == 9
    assert stand_in.total(reports, "unaligned_matmuls") == 0


def place_cublas(folder: Path, major: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(stand_in.CUBLAS[major], folder))


def library_found(program: Path, **environment: str) -> str | None:
    return json.loads(run(program, "info", "--json", env=environment))["code"]["library"]


@pytest.mark.parametrize(("driver", "major"), [(13000, 13), (12020, 12)])
def test_the_newest_cublas_that_the_driver_runs_is_taken(driver, major, odd_programs, tmp_path):
    files = {each: place_cublas(tmp_path / "lib64", each) for each in [12, 13]}
    environment = stand_in.variables(driver=driver, cublas=[]) | {"CUDA_HOME": str(tmp_path)}
    found = library_found(odd_programs / "f32", **environment)
    assert found.startswith(f"cuBLASLt {major}.")
    assert found.endswith(str(files[major]))


@pytest.mark.parametrize(
    ("variable", "value", "folder", "major"),
    [
        ("VIRTUAL_ENV", "", f"{PACKAGES}/nvidia/cu13/lib", 13),
        ("CONDA_PREFIX", "", f"{PACKAGES}/nvidia/cublas/lib", 12),
        ("CONDA_PREFIX", "", "lib", 12),
        ("PATH", "bin/", "local/lib/python3.11/dist-packages/nvidia/cublas/lib", 12),
        ("PYTHONPATH", "", "nvidia/cublas/lib", 12),
        ("HOME", "", f".local/{PACKAGES}/nvidia/cu13/lib", 13),
    ],
)
def test_a_python_environments_cublas_is_found(
    variable, value, folder, major, odd_programs, tmp_path
):
    file = place_cublas(tmp_path / folder, major)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").touch(mode=0o755)
    environment = stand_in.variables(cublas=[]) | {variable: f"{tmp_path}/{value}"}
    assert library_found(odd_programs / "f32", **environment).endswith(str(file))


def test_a_cublas_that_the_process_has_loaded_comes_first(odd_programs, tmp_path):
    file = str(place_cublas(tmp_path, 12))
    found = library_found(odd_programs / "f32", **stand_in.variables(cublas=[13]), LD_PRELOAD=file)
    assert found.endswith(file)


def test_a_missing_or_damaged_cublas_is_named_before_any_work(odd_programs, tmp_path):
    found = library_found(odd_programs / "f32", **stand_in.variables(driver=12020, cublas=[]))
    if found and found.startswith("cuBLASLt 12."):
        pytest.skip("the system has cuBLASLt 12")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libcublasLt.so.12").write_text("half a download")
    environment = stand_in.variables(tmp_path / "report", driver=12020, cublas=[13])
    environment["CUDA_HOME"] = str(tmp_path)
    program = odd_programs / "f32"
    assert "library cuBLASLt is missing" in run(program, "info", env=environment)
    example = json.dumps({"x": [[0] * 257], "labels": [0]})
    result = attempt(program, "call", "score", "--seed=0", input=example, env=environment)
    assert result.returncode == 1
    assert "no libcublasLt.so.12 for this driver's CUDA 12.2" in result.stderr
    assert str(tmp_path / "lib/libcublasLt.so.12") in result.stderr
    assert stand_in.total(stand_in.read_reports(tmp_path / "report"), "launches") == 0


@pytest.fixture(scope="module")
def expected_logits(tagger):
    command = [WEFT, "interpret", LEARNED, "--"]
    return call(command, [{"words": [1, 2, 0]}], "tagger", "--weights", tagger / "run")[0]


@pytest.mark.parametrize(
    "failure",
    [
        "",
        "cuMemAllocHost:1",
        "cublasLtMatmulPreferenceCreate:1",
        "cuModuleLoadDataEx:2",
        "cuFuncSetAttribute:1",
        "cuMemsetD8Async:3",
        "cuStreamSynchronize:2",
        # These are the calls that are recorded.
        "cublasLtMatmul:2",
        "cuGraphInstantiateWithFlags:1",
    ],
)
def test_a_host_keeps_its_context_and_gets_everything_back(failure, tagger, expected_logits):
    with stand_in.running(devices=["8.0", "9.0"], memory=64 << 20, driver=12020, fail=failure):
        arguments = [HERE / "cuda_host.py", tagger / "libtagger.so", tagger / "run"]
        seen = json.loads(run(sys.executable, *arguments, env=os.environ | PYTHON_PATH))
    assert seen["moves"] == []
    assert len(seen["errors"]) == 1 + bool(failure)
    assert seen["errors"][-1].startswith("out of memory on")
    assert seen["report"]["graph_replays"] > 0
    # Those two are the host's own.
    assert seen["report"]["alive"] == {"contexts": 2}
    for logits in seen["logits"]:
        assert_agree({"logits": torch.tensor(logits)}, expected_logits)
