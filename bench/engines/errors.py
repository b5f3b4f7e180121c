"""How far outputs are from those of f32. As a program: of what a Weft program's `call` printed."""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bench.engines.workloads import Workload, find_workload
from bench.workshop import read_lines


def relative_error(expected: ArrayLike, actual: ArrayLike, centred: bool) -> float:
    """The norm of the difference over that of `expected`. A shift of all logits changes nothing."""
    ours, theirs = np.asarray(expected, float), np.asarray(actual, float)
    if ours.shape != theirs.shape:
        return float("nan")
    if centred:
        ours, theirs = (rows - rows.mean(-1, keepdims=True) for rows in (ours, theirs))
    return float(np.linalg.norm(theirs - ours) / np.linalg.norm(ours))


def error_on(workload: Workload, outputs: ArrayLike) -> float:
    return relative_error(np.load(workload.reference), outputs, workload.kind != "encode")


def main() -> None:
    workload = find_workload(sys.argv[1], tiny="--tiny" in sys.argv)
    lines = read_lines(Path(sys.argv[2]))
    if workload.kind == "encode":
        outputs = [line["hidden"] for line in lines]
    else:
        outputs = [line["logits"] for line in lines[-workload.batch :]]
    print(json.dumps(error_on(workload, outputs)))


if __name__ == "__main__":
    main()
