"""A search of one's own: every option of one directive, for one kernel.

    python examples/schedules/search.py MODEL KERNEL DIRECTIVE ENTRY [--size DIM=N]...

prints the kernel's milliseconds under each option, the fastest first. `weft` must be on the PATH.
"""

import json
import math
import subprocess
import sys
import tempfile
from typing import Any


def weft(*arguments: str) -> str:
    return subprocess.run(
        ["weft", *arguments], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def measure(model: str, rules: str, step: list[str]) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".schedule") as schedule:
        print("schedule version 2", rules, sep="\n", file=schedule, flush=True)
        build = [model, "--only", step[0], "--schedule", schedule.name]
        bench = ["bench", *step, "--profile", "--fingerprint", "--json"]
        return json.loads(weft("run", *build, "--", *bench))


def search(model: str, kernel: str, directive: str, step: list[str]) -> dict[str, float]:
    listing = weft("schedule", model, "--only", step[0], "--choices").splitlines()
    rules = [
        f"{choice['name']} {{ {option} }}"
        for entry in map(json.loads, listing)
        if entry["kernel"] == kernel
        for choice in entry["choices"]
        if choice["directive"] == directive
        for option in choice["options"]
    ]
    if not rules:
        sys.exit(f"{kernel} has no choice of {directive}; see weft schedule --choices")
    expected = measure(model, "", step)["fingerprint"]
    times = {}
    for rule in rules:
        report = measure(model, rule, step)
        for name, (norm, *sums) in expected.items():
            if math.dist(report["fingerprint"][name][1:], sums) > 1e-3 * norm:
                sys.exit(f"{rule} changes {name}")
        rows = [row for row in report["profile"] if row["origin"].startswith(f"{kernel} ")]
        times[rule] = sum(row["ms"] for row in rows)
    return times


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    found = search(sys.argv[1], sys.argv[2], sys.argv[3], sys.argv[4:])
    for best in sorted(found, key=found.__getitem__):
        print(f"{found[best]:9.3f} ms  {best}")
