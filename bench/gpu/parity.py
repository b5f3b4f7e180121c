"""Compares a GPU's results with the interpreter's, and its training with a CPU's."""

import json
import math
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.gpu.bundle import Specimen
from bench.processes import BenchmarkError, ask, run
from bench.workshop import read_lines

Tensors = dict[str, Sequence[float]]
# Of a tensor's norm, or of a loss.
TOLERANCE = {"f32": 1e-4, "opencl": 1e-4, "tf32": 1e-2, "bf16": 5e-2, "bf16-no-cublas": 5e-2}


def flatten(nested: Any) -> Iterator[float]:
    if isinstance(nested, list):
        for item in nested:
            yield from flatten(item)
    else:
        yield math.nan if nested is None else nested


def read_outputs(path: Path) -> Tensors:
    lines = read_lines(path)
    return {name: list(flatten([line[name] for line in lines])) for name in lines[0]}


def read_gradients(path: Path) -> Tensors:
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    places = {name: entry.get("data_offsets") for name, entry in json.loads(data[8:start]).items()}
    return {
        name: array("f", data[start + place[0] : start + place[1]])
        for name, place in places.items()
        if place
    }


def worst(errors: Iterable[float]) -> float:
    return max(math.inf if math.isnan(error) else error for error in errors)


def distance(found: Tensors, expected: Tensors) -> float:
    """That of the tensor which is furthest off, as a fraction of its own norm."""
    return worst(
        math.dist(found[name], wanted) / (math.hypot(*wanted) or 1)
        for name, wanted in expected.items()
    )


def compare(specimen: Specimen, target: str, trainings: int = 2) -> dict[str, Any]:
    folder, program = specimen.folder, specimen.folder / target
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run([program, *specimen.call(scratch / "gradients")], scratch / "outputs")
        for index in range(trainings):
            run([program, *specimen.train(scratch / f"run-{index}")])
        losses = zip(
            read_lines(scratch / "run-0/metrics.jsonl"),
            read_lines(folder / "metrics.jsonl"),
            strict=True,
        )
        errors = {
            "outputs": distance(
                read_outputs(scratch / "outputs"), read_outputs(folder / "outputs.jsonl")
            ),
            "gradients": distance(
                read_gradients(scratch / "gradients"),
                read_gradients(folder / "gradients.safetensors"),
            ),
            "losses": worst(abs(ours["loss"] / theirs["loss"] - 1) for ours, theirs in losses),
        }
        weights = {path.read_bytes() for path in scratch.glob("*/weights.safetensors")}
    repeats = len(weights) == 1
    holds = repeats and all(error <= TOLERANCE[target] for error in errors.values())
    return errors | {"repeats": repeats, "holds": holds}


def check(specimen: Specimen, target: str) -> dict[str, Any]:
    row = {"model": specimen.example, "target": target}
    devices = ask([specimen.folder / target, "info", "--json"])["code"]["devices"]
    if not devices:
        return row | {"skipped": "no device"}
    try:
        return row | {"device": devices[0]} | compare(specimen, target)
    except BenchmarkError as error:
        return row | {"failure": str(error), "holds": False}
