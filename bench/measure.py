"""Runs commands turn by turn, for their time and their memory.

A child's peak memory starts from its parent's, so nothing large may be imported here.
"""

import json
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.workloads import ROOT

Command = list[str | Path]


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    threads: int
    turns: int
    repeat: int
    compile: bool


@dataclass(frozen=True)
class Timing:
    median_ms: float
    peak_mib: float
    turns_ms: list[float]
    words: float | None
    """In an average step, where steps differ."""


@dataclass(frozen=True)
class Result:
    name: str
    gflop: float
    weft: Timing
    peers: dict[str, Timing]
    output_error: float | None


def run(command: Command) -> tuple[str, float]:
    """Returns what the command printed, and its peak resident memory in MiB."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise BenchmarkError(f"status {process.returncode} from: {' '.join(map(str, command))}")
    return output, usage.ru_maxrss / 1024


def measure_peak(threads: int) -> dict[str, float]:
    """The multiply-add rate of each instruction set, in GFLOP/s."""
    output, _ = run([ROOT / "build/bin/weft-peak", f"--threads={threads}"])
    return dict(json.loads(output))


def time_in_turns(commands: list[Command], turns: int, figure: str) -> list[Timing]:
    """Alternates between the commands, so that a slow spell of the machine falls on them all."""
    rounds = [[run(command) for command in commands] for _ in range(turns)]
    timings = []
    for runs in zip(*rounds, strict=True):
        reports = [json.loads(output) for output, _ in runs]
        times = [report[figure] for report in reports]
        words = reports[0]["mean_tokens"] if figure == "mean_ms" else None
        timings.append(
            Timing(statistics.median(times), max(peak for _, peak in runs), times, words)
        )
    return timings
