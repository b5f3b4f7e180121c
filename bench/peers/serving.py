"""A peer's end of bench.peer_side: it reads a number of steps, times them, and replies in JSON."""

import json
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import ArrayLike

from bench.workloads import Workload
from bench.workshop import read_lines

COMPARED = {"encode": "hidden", "pretrain": "loss", "tag": "logits", "generate": "tokens"}


@dataclass(frozen=True)
class Subject:
    step: Callable[[], Any]
    outputs: ArrayLike | None = None
    """To compare with Weft's, unless a step returns them."""
    steps_in_call: int = 1
    count_compilations: Callable[[], int] = lambda: 0
    uncounted_mib: float = 0


def process_mib(field: str) -> float:
    status = Path("/proc/self/status").read_text().split()
    return int(status[status.index(f"{field}:") + 1]) / 1024


def measure_error(expected: ArrayLike, actual: ArrayLike) -> float:
    """As a fraction of the largest entry, or for integers the fraction that differs."""
    ours, theirs = np.ravel(expected), np.ravel(actual)
    if ours.shape != theirs.shape:
        return 1
    if ours.dtype.kind == "i":
        return float(np.mean(ours != theirs))
    return float(np.abs(theirs.astype(float) - ours).max() / np.abs(ours).max())


def read_results(workload: Workload) -> ArrayLike:
    return np.concatenate([row[COMPARED[workload.kind]] for row in read_lines(workload.results)])


def time_step(subject: Subject) -> tuple[dict[str, Any], Any]:
    """The peak is that of this step alone: loading and compiling do not count against a peer."""
    compilations = subject.count_compilations()
    Path("/proc/self/clear_refs").write_text("5")
    start = time.perf_counter()
    outputs = subject.step()
    seconds = time.perf_counter() - start
    return {
        "ms": 1000 * seconds / subject.steps_in_call,
        "peak_mib": process_mib("VmHWM") - subject.uncounted_mib,
        "compiled": subject.count_compilations() > compilations,
    }, outputs


def time_turn(subject: Subject, count: int) -> dict[str, float]:
    """A step that compiled anything is taken again."""
    steps: list[dict[str, Any]] = []
    while len(steps) < count:
        step, _ = time_step(subject)
        if not step["compiled"]:
            steps.append(step)
    return {
        "ms": statistics.median(step["ms"] for step in steps),
        "peak_mib": max(step["peak_mib"] for step in steps),
    }


def serve(subject: Subject, error_of: Callable[[Any], float], replies: TextIO) -> None:
    first, outputs = time_step(subject)
    first["error"] = error_of(outputs if subject.outputs is None else subject.outputs)
    print(json.dumps(first), file=replies, flush=True)
    for line in sys.stdin:
        print(json.dumps(time_turn(subject, int(line))), file=replies, flush=True)


@contextmanager
def replying() -> Iterator[TextIO]:
    """Gives the standard output, and keeps what a library prints from being taken for a reply."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        with replies:
            yield replies
    except Exception as error:
        traceback.print_exc()
        # The last line goes into the report, and PyTorch ends its messages with advice.
        sys.exit(f"{type(error).__name__}: {error}".splitlines()[0])
