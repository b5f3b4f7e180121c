"""A fault in the user's files gets one message that names its place and cause, and status 1."""

import json
import re
import shutil

import pytest
from safetensors.torch import load_file, save_file

from programs import WEFT, XLNET, attempt, write_lines

GOOD = {"tokens": [1, 2, 3], "segments": [0, 0, 1], "ranks": [0, 1, 0], "targets": [1]}
INTERNALS = re.compile(r"halide|mlir|llvm|assert|exception|std::|weft\.[a-z]+\b", re.IGNORECASE)


def assert_refused(result, folder, *mentions):
    assert result.returncode == 1, result.stderr
    # A test's folder is named after it, so the name could stand in for a mention.
    message = result.stderr.replace(str(folder), "")
    errors = [line for line in message.splitlines() if "error:" in line]
    assert len(errors) == 1, message
    for mention in mentions:
        assert mention in errors[0]
    assert not INTERNALS.search(errors[0])


def call(program, examples, weights=None):
    arguments = ["call", "predict", "--weights", weights or program.weights, "--input", examples]
    return program.attempt(*arguments)


def edit_tensors(path, edit):
    tensors = load_file(path)
    edit(tensors)
    save_file(tensors, path, metadata={"format": "weft", "version": "1"})


@pytest.fixture(params=["compiled", "interpreted"])
def program(request, odd):
    return getattr(odd, request.param)


@pytest.mark.parametrize(
    ("change", "mentions"),
    [
        pytest.param({"tokens": [1, 53, 3]}, ["tokens", "53"], id="id past the vocabulary"),
        pytest.param({"tokens": [1, -7, 3]}, ["tokens", "-7"], id="negative id"),
        pytest.param({"tokens": [1, 2**32 + 1, 3]}, ["tokens"], id="id past 32 bits"),
        pytest.param({"tokens": [1, 2.5, 3]}, ["tokens", "2.5"], id="fraction"),
        pytest.param({"tokens": "a b c"}, ["tokens"], id="text for ids"),
        pytest.param({"targets": [3]}, ["targets", "3"], id="target past the end"),
        pytest.param({"segments": [0, 0]}, ["segments"], id="unequal lengths"),
        pytest.param({"ranks": None}, ["ranks"], id="missing input"),
    ],
)
def test_bad_example(program, change, mentions, tmp_path):
    bad = {name: value for name, value in (GOOD | change).items() if value is not None}
    examples = write_lines(tmp_path / "examples.jsonl", [GOOD, bad])
    assert_refused(call(program, examples), tmp_path, "examples.jsonl:2", *mentions)


@pytest.mark.parametrize(
    ("name", "content", "mentions"),
    [
        ("missing.txt", None, []),
        ("blank.txt", b"", ["empty"]),
        ("latin.txt", "plain\ncafé\n".encode("latin-1"), [":2", "--encoding"]),
        ("wide.txt", "some words\n".encode("utf-16"), ["--encoding"]),
        ("cut.txt.gz", b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x2b\xce", []),
        ("cut.jsonl", f"{json.dumps(GOOD)}\n{json.dumps(GOOD)[:20]}".encode(), [":2"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_training_data(odd, name, content, mentions, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    out = tmp_path / "run"
    result = odd.compiled.attempt("train", "--data", tmp_path / name, "--out", out, "--steps=3")
    assert_refused(result, tmp_path, name, *mentions)
    assert not (out / "weights.safetensors").exists()


class TestBadWeights:
    @pytest.fixture
    def weights(self, odd, tmp_path):
        return shutil.copytree(odd.weights, tmp_path / "copy") / "weights.safetensors"

    @pytest.fixture
    def examples(self, tmp_path):
        return write_lines(tmp_path / "examples.jsonl", [GOOD])

    def test_wrong_shape(self, program, weights, examples, tmp_path):
        edit_tensors(weights, lambda tensors: tensors.update(blank=tensors["blank"][:17]))
        assert_refused(call(program, examples, weights.parent), tmp_path, "blank", "17", "18")

    def test_missing_tensor(self, program, weights, examples, tmp_path):
        edit_tensors(weights, lambda tensors: tensors.pop("blank"))
        assert_refused(call(program, examples, weights.parent), tmp_path, weights.name, "blank")

    def test_cut_off(self, program, weights, examples, tmp_path):
        weights.write_bytes(weights.read_bytes()[:-100])
        assert_refused(call(program, examples, weights.parent), tmp_path, weights.name)

    def test_built_with_other_sizes(self, odd, wide, examples):
        assert_refused(call(odd.compiled, examples, wide.weights), wide.folder)


class TestBadCheckpoint:
    NAME = "transformer.layer.1.ff.layer_1.bias"

    @pytest.fixture
    def checkpoint(self, odd, tmp_path):
        return shutil.copytree(odd.checkpoint, tmp_path / "checkpoint")

    def assert_import_refused(self, checkpoint, *mentions):
        out = checkpoint.parent / "imported"
        result = attempt(WEFT, "import", XLNET, checkpoint, "-o", out)
        assert_refused(result, checkpoint.parent, *mentions)
        assert not (out / "weights.safetensors").exists()

    def test_wrong_shape(self, checkpoint):
        edit_tensors(
            checkpoint / "model.safetensors",
            lambda tensors: tensors.update({self.NAME: tensors[self.NAME][:36]}),
        )
        self.assert_import_refused(checkpoint, self.NAME, "36", "37")

    def test_missing_tensor(self, checkpoint):
        edit_tensors(checkpoint / "model.safetensors", lambda tensors: tensors.pop(self.NAME))
        self.assert_import_refused(checkpoint, self.NAME)

    def test_extra_tensor(self, checkpoint):
        extra = self.NAME.replace("layer.1.", "layer.3.")
        edit_tensors(
            checkpoint / "model.safetensors",
            lambda tensors: tensors.update({extra: tensors[self.NAME].clone()}),
        )
        self.assert_import_refused(checkpoint, extra)

    @pytest.mark.parametrize(("key", "value"), [("model_type", "bert"), ("attn_type", "both")])
    def test_setting_that_the_model_cannot_honour(self, checkpoint, key, value):
        config = checkpoint / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | {key: value}))
        self.assert_import_refused(checkpoint, key)


def test_bad_source(tmp_path):
    lines = XLNET.read_text().splitlines()
    source = tmp_path / "model.weft"
    source.write_text("\n".join([*lines, "param extra: [widht] = 0"]))
    result = attempt(WEFT, "build", source, "-o", tmp_path / "program")
    assert_refused(result, tmp_path, f"model.weft:{len(lines) + 1}:15", "widht")
    assert not (tmp_path / "program").exists()


@pytest.mark.parametrize("arguments", [[], ["train"], ["call", "predict", "--batch=none"]], ids=str)
def test_wrong_usage_has_its_own_status(odd, arguments):
    result = odd.compiled.attempt(*arguments)
    assert result.returncode == 2
    assert result.stderr
