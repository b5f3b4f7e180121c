"""Exports pass upstream's mlir-opt, and compute what Weft's interpreter does."""

import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from agreement import assert_all_agree
from cases import random_example
from exports import DTYPES, Export, Function, with_iree, with_upstream
from programs import EXAMPLES, WEFT, Tensors, call, run

LEARNED_SIZE = 11
COMPILERS = [with_upstream, pytest.param(with_iree, marks=pytest.mark.exhaustive)]


@dataclass(frozen=True)
class Subject:
    file: str
    entry: str
    settings: str
    examples: Sequence[Mapping]

    @property
    def flags(self) -> list[str | Path]:
        return [EXAMPLES / self.file, *(f"-D{each}" for each in self.settings.split())]


def sentences(*names: str) -> list[dict]:
    generator = random.Random(0)
    examples = [random_example(generator, length, LEARNED_SIZE) for length in (7, 13, 1)]
    for example in examples:
        example["words"] = example["tokens"]
        example["answers"] = example["tokens"][: len(example["targets"])]
        example["segments"] = [segment % 2 for segment in example["segments"]]
    return [{name: example[name] for name in names} for example in examples]


TRANSFORMER = "layers=2 vocab=11 width=18 head=3 depth=6 inner=37"
XLNET = TRANSFORMER + " memory_length=9 reuse=6"
FIELD = "label=5 channel=3"
SUBJECTS = {
    "xlnet": Subject("xlnet.weft", "encode", XLNET, sentences("tokens", "segments")),
    "xlnet-two-stream": Subject(
        "xlnet.weft", "predict", XLNET, sentences("tokens", "segments", "ranks", "targets")
    ),
    "bert": Subject(
        "bert.weft",
        "fill",
        TRANSFORMER + " position=16",
        sentences("tokens", "segments", "targets", "answers"),
    ),
    "probabilistic": Subject("probabilistic_transformer.weft", "tagger", FIELD, sentences("words")),
}


def random_weights(flags: Sequence[str | Path], path: Path) -> Path:
    shapes = json.loads(run(WEFT, "interpret", *flags, "--", "info", "--json"))["shapes"]
    generator = np.random.default_rng(0)
    tensors = {
        name: generator.normal(0, 0.4, [size or LEARNED_SIZE for size in shape]).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(tensors, path)
    return path


def export(folder: Path, *flags: str | Path) -> Export:
    run(WEFT, "build", *flags, "--emit", "linalg", "-o", folder / "export.mlir")
    return Export.read(folder / "export.mlir")


def answers(
    exported: Export, function: Function, examples: Sequence[Mapping], state: Mapping
) -> list[Tensors]:
    """Memories start empty, and go from each example to the next."""
    state = dict(state)
    for port in exported.arguments:
        if port.role == "memory":
            state[port.name] = np.zeros([0, *map(int, port.sizes[1:])])
    found = []
    for example in examples:
        given = state | example
        arguments = [np.array(given[p.name], DTYPES[p.element]) for p in exported.arguments]
        found.append({})
        for port, value in zip(exported.results, function(arguments), strict=True):
            if port.role == "memory":
                state[port.name] = value
            else:
                found[-1][port.name] = torch.tensor(value, dtype=torch.float64)
    return found


def check(subject: Subject, compile_export, folder: Path, *, embeds: bool) -> None:
    weights = random_weights(subject.flags, folder / "weights.safetensors")
    held = ["--weights", weights] if embeds else []
    exported = export(folder, *subject.flags, "--only", subject.entry, *held)
    state = {} if embeds else load_file(weights)
    examples = subject.examples
    # Upstream's runner compiles again for each example, so it takes a second only to fill a memory.
    if compile_export is with_upstream:
        examples = examples[: 1 + any(port.role == "memory" for port in exported.results)]
    found = answers(exported, compile_export(exported), examples, state)
    interpreter = [WEFT, "interpret", *subject.flags, "--only", subject.entry, "--"]
    flags = ["--weights", weights, "--carry-memory", "--batch", 1]
    assert_all_agree(found, call(interpreter, examples, subject.entry, *flags))


@pytest.mark.parametrize("compile_export", COMPILERS)
@pytest.mark.parametrize("name", SUBJECTS)
def test_models_match(name, compile_export, tmp_path):
    check(SUBJECTS[name], compile_export, tmp_path, embeds=False)


@pytest.mark.parametrize("compile_export", COMPILERS)
def test_an_export_holds_the_weights_that_it_is_given(compile_export, tmp_path):
    subject = Subject("chain_crf.weft", "tagger", "", sentences("words"))
    check(subject, compile_export, tmp_path, embeds=True)


EDGES = """
dim seq, none
entry edges(a: int[seq], b: int[seq], x: [seq], nothing: [none])
    -> (quotient: int[seq], whole: int[seq], held: [seq], cube: [seq], most: [], rising: bool[seq],
        least: int[]) {
  q = a // maximum(b, 1)
  return q, int(x * 1e10), clamp(x, 1, -1), x ** 3, max(nothing, none), a < b, min(b, seq)
}
"""


@pytest.mark.parametrize("compile_export", COMPILERS)
def test_what_upstream_leaves_undefined_is_as_in_weft(compile_export, tmp_path):
    (tmp_path / "edges.weft").write_text(EDGES)
    ir = run(WEFT, "build", tmp_path / "edges.weft", "--emit", "ir")
    # The language refuses a divisor that may be 0, and IR does not.
    (tmp_path / "edges.mlir").write_text(ir.replace("arith.maxsi", "arith.muli"))
    example = {"a": [7, -7, 5, -(2**31)], "b": [2, 2, 0, -1], "x": [1, -2, 0, 0.5], "nothing": []}
    exported = export(tmp_path, tmp_path / "edges.mlir")
    [found] = answers(exported, compile_export(exported), [example], {})
    [expected] = call([WEFT, "interpret", tmp_path / "edges.mlir", "--"], [example])
    assert found["quotient"].tolist() == [3, -4, 0, -(2**31)]
    for name, wanted in expected.items():
        assert found[name].tolist() == pytest.approx(wanted.tolist(), rel=1e-5), name
