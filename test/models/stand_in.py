"""Runs CUDA programs on the stand-in for NVIDIA's driver and cuBLASLt, from `test/cuda`."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from programs import ROOT

BUILT = ROOT / "build/test/cuda"
DRIVER = BUILT / "cuda-1/libcuda.so.1"
CUBLAS = {major: BUILT / f"cublasLt-{major}/libcublasLt.so.{major}" for major in [12, 13]}

needs_stand_in = pytest.mark.skipif(not DRIVER.exists(), reason="there is no CUDA toolkit")

Report = dict[str, Any]


def variables(
    report: Path | None = None,
    devices: Sequence[str] = ("9.0",),
    memory: int = 16 << 30,
    driver: int = 13000,
    cublas: Sequence[int] = (12, 13),
    fail: str = "",
) -> dict[str, str]:
    """What to add to a program's environment.

    report: a file to which each process adds a line of JSON as it exits.
    devices: the compute capability of each, of 7.5, 8.0, 8.6 and 9.0.
    memory: each device's bytes.
    driver: what `cuDriverGetVersion` gives.
    cublas: the major versions of cuBLASLt that are on the library path.
    fail: a call that fails, such as `cuLaunchKernel:3` for that function's third.
    """
    libraries = [DRIVER, *(CUBLAS[major] for major in cublas)]
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(str(library.parent) for library in libraries),
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(len(devices)))),
        "WEFT_STAND_IN_REPORT": str(report or ""),
        "WEFT_STAND_IN_DEVICES": ",".join(devices),
        "WEFT_STAND_IN_MEMORY": str(memory),
        "WEFT_STAND_IN_DRIVER": str(driver),
        "WEFT_STAND_IN_FAIL": fail,
    }


def read_reports(path: Path) -> list[Report]:
    return [json.loads(line) for line in path.read_text().splitlines()]


@contextmanager
def running(**settings: Any) -> Iterator[list[Report]]:
    """Programs that start within this run on the stand-in, and must commit no fault.

    The list gets their reports at the end. `test/cuda/driver/Report.cpp` names the fields.
    """
    reports: list[Report] = []
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        path = Path(folder) / "reports.jsonl"
        path.touch()
        for name, value in variables(path, **settings).items():
            patch.setenv(name, value)
        yield reports
        reports += read_reports(path)
    assert [fault for report in reports for fault in report["faults"]] == []


def total(reports: Sequence[Report], field: str) -> int:
    return sum(report[field] for report in reports)
