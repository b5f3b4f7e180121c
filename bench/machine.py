"""What this machine is, and the most that it can do."""

import platform
from dataclasses import replace
from pathlib import Path

from bench.processes import Command, ask
from bench.turns import Settings, Side, take_turns
from bench.workloads import ROOT
from bench.workshop import WEFT

ROOFLINE = ["peak_gflops", "peak_int8_gops", "read_gb_per_s"]
BF16_FLAGS = {"avx512_bf16", "amx_bf16", "bf16"}


def cpu_fields() -> dict[str, str]:
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    parts = (line.partition(":") for line in first.splitlines())
    return {key.strip(): value.strip() for key, _, value in parts}


def describe_cpu() -> str:
    """With its numbers, since a virtual machine's name for it may say little."""
    fields = cpu_fields()
    keys = {
        "cpu family": "family",
        "model": "model",
        "CPU implementer": "maker",
        "CPU part": "part",
    }
    numbers = ", ".join(f"{name} {fields[key]}" for key, name in keys.items() if key in fields)
    return f"{fields.get('model name', platform.machine())} ({numbers})"


def cpu_flags() -> set[str]:
    fields = cpu_fields()
    return set(fields.get("flags", fields.get("Features", "")).split())


def has_bf16() -> bool:
    return not BF16_FLAGS.isdisjoint(cpu_flags())


def measure_roofline(threads: int) -> dict[str, float]:
    flags: Command = ["bench", "--profile", "--json", f"--threads={threads}"]
    report = ask([WEFT, "run", ROOT / "bench/roofline.weft", "--", *flags])
    return {figure: report[figure] for figure in ROOFLINE}


def best_roofline(rooflines: list[dict[str, float]]) -> dict[str, float]:
    return {figure: max(each[figure] for each in rooflines) for figure in ROOFLINE}


def race(sides: list[Side], settings: Settings) -> dict[str, float]:
    """Times the sides. Returns the best of the machine's limits, measured before each round."""
    rooflines = []
    for _ in range(settings.turns):
        rooflines.append(measure_roofline(settings.threads))
        take_turns(sides, replace(settings, turns=1))
    return best_roofline(rooflines)
