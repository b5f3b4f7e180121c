"""Runs commands, for their output, their time and their memory.

A child's peak memory starts from its parent's, so only bench.peers may import anything large.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.workloads import ROOT

Command = list[str | Path]


class BenchmarkError(Exception):
    pass


class Skipped(BenchmarkError):  # noqa: N818
    """This machine lacks something that the benchmark needs."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float


def announce(news: str) -> None:
    print(time.strftime("%H:%M:%S"), news, file=sys.stderr)


def describe_exit(status: int, messages: str) -> str:
    if status < 0:
        return f"killed by signal {-status}"
    return [f"exit status {status}", *messages.strip().splitlines()][-1]


def run(command: Command, output: Path = Path(os.devnull)) -> Cost:
    with output.open("wb") as out, tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=out, stderr=messages, cwd=ROOT) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            messages.seek(0)
            text = messages.read()
            announce(f"this failed: {' '.join(map(str, command))}\n{text}")
            raise BenchmarkError(describe_exit(process.returncode, text))
    return Cost(seconds, usage.ru_maxrss / 1024)


def ask(command: Command) -> Any:
    """The JSON that the command prints."""
    with tempfile.NamedTemporaryFile() as output:
        run(command, Path(output.name))
        return json.load(output)
