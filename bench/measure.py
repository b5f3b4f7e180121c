"""Runs both sides of a workload, turn by turn.

A child's peak memory starts from its parent's, so nothing large may be imported here.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.workloads import Workload

ROOT = Path(__file__).resolve().parent.parent
WEFT = ROOT / "build/bin/weft"
MODEL = ROOT / "examples/xlnet.weft"
TOLERANCE = 1e-4

Command = list[str | Path]


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    threads: int
    turns: int
    repeat: int


@dataclass(frozen=True)
class Timing:
    median_ms: float
    peak_mib: float
    turns_ms: list[float]


@dataclass(frozen=True)
class Result:
    workload: Workload
    weft: Timing
    eager: Timing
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


def time_in_turns(commands: list[Command], turns: int) -> list[Timing]:
    """Alternates between the commands, so that a slow spell of the machine falls on them all."""
    rounds = [[run(command) for command in commands] for _ in range(turns)]
    timings = []
    for runs in zip(*rounds, strict=True):
        times = [json.loads(output)["median_ms"] for output, _ in runs]
        timings.append(Timing(statistics.median(times), max(peak for _, peak in runs), times))
    return timings


class Contest:
    """One workload's two sides, with the same random weights."""

    def __init__(self, workload: Workload, settings: Settings, folder: Path) -> None:
        self.workload = workload
        self.settings = settings
        self.checkpoint = folder / "checkpoint"
        self.weights = folder / "weights"
        self.program = folder / "program"

    def peer_command(self, action: str) -> Command:
        peer: Command = [sys.executable, "-m", "bench.peer"]
        return [*peer, action, self.workload.name, self.checkpoint, *self.timing_flags()]

    def timing_flags(self) -> list[str]:
        return [f"--threads={self.settings.threads}", f"--repeat={self.settings.repeat}"]

    def weft_command(self) -> Command:
        workload = self.workload
        sizes = {"seq": workload.length}
        if workload.trains:
            sizes |= {"past": workload.memory, "target": workload.targets}
        return [
            self.program,
            "bench",
            "pretrain" if workload.trains else "encode",
            f"--weights={self.weights}",
            f"--batch={workload.batch}",
            *(f"--size={dim}={size}" for dim, size in sizes.items()),
            *self.timing_flags(),
            "--json",
        ]

    def build(self) -> None:
        workload = self.workload
        run(self.peer_command("prepare"))
        run([WEFT, "import", MODEL, self.checkpoint, "-o", self.weights])
        settings = {
            "length": workload.length,
            "reuse": workload.reuse,
            "memory_length": workload.memory,
            "predictions": workload.targets,
        }
        defines = [f"-D{name}={value}" for name, value in settings.items() if workload.trains]
        run([WEFT, "build", MODEL, "--config", self.weights, *defines, "-o", self.program])

    def check_outputs(self) -> float:
        example = self.checkpoint / "example.jsonl"
        result, _ = run(
            [self.program, "call", "encode", "--weights", self.weights, "--input", example]
        )
        (self.checkpoint / "result.jsonl").write_text(result)
        error = float(json.loads(run(self.peer_command("compare"))[0])["error"])
        if not error <= TOLERANCE:
            raise BenchmarkError(
                f"{self.workload.name}: the outputs differ by {error:.1e} of the largest entry"
            )
        return error


def measure(workload: Workload, settings: Settings) -> Result:
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as folder:
        contest = Contest(workload, settings, Path(folder))
        print(f"{workload.name}: building", file=sys.stderr)
        contest.build()
        # The two sides draw different dropout masks, so only inference can be compared.
        error = None if workload.trains else contest.check_outputs()
        print(f"{workload.name}: timing", file=sys.stderr)
        commands = [contest.weft_command(), contest.peer_command("time")]
        weft, eager = time_in_turns(commands, settings.turns)
    return Result(workload, weft, eager, error)
