"""The results, as JSON and as a Markdown table."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.measure import Result, Settings, Timing

COLUMNS = [
    "Workload",
    "Weft ms",
    "Eager ms",
    "Ratio",
    "Weft share",
    "Eager share",
    "Weft MiB",
    "Eager MiB",
]


def describe_cpu() -> str:
    """With its family and model, since a virtual machine's name for it may say little."""
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    parts = (line.partition(":") for line in first.splitlines())
    fields = {key.strip(): value.strip() for key, _, value in parts}
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def summarize(results: list[Result], peaks: dict[str, float], settings: Settings) -> dict[str, Any]:
    def describe(timing: Timing, gflop: float) -> dict[str, Any]:
        gflops = gflop / (timing.median_ms / 1000)
        return asdict(timing) | {
            "share_of_peak": gflops / max(peaks.values()),
            "words_per_s": timing.words and timing.words / (timing.median_ms / 1000),
        }

    return {
        "version": 1,
        "cpu": describe_cpu(),
        "peak_gflops": peaks,
        **asdict(settings),
        "peers": {name: version(name) for name in ["torch", "transformers"]},
        "workloads": {
            result.name: {
                "gflop": result.gflop,
                "ratio": min(peer.median_ms for peer in result.peers.values())
                / result.weft.median_ms,
                "output_error": result.output_error,
                "weft": describe(result.weft, result.gflop),
                **{name: describe(peer, result.gflop) for name, peer in result.peers.items()},
            }
            for result in results
        },
    }


def describe_words(result: dict[str, Any]) -> str:
    return "; ".join(
        f"{name} {side['words_per_s']:,.0f} words a second in {side['peak_mib']:,.0f} MiB"
        for name in ["weft", "eager", "compiled"]
        if (side := result.get(name))
    )


def format_table(summary: dict[str, Any]) -> str:
    rows = [COLUMNS, ["---", *["---:"] * (len(COLUMNS) - 1)]]
    for name, result in summary["workloads"].items():
        sides = [result["weft"], result["eager"]]
        rows.append(
            [
                name,
                *(f"{side['median_ms']:,.0f}" for side in sides),
                f"{result['ratio']:.2f}",
                *(f"{side['share_of_peak']:.0%}" for side in sides),
                *(f"{side['peak_mib']:,.0f}" for side in sides),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    peaks = ", ".join(f"{rate:.0f} with {name}" for name, rate in summary["peak_gflops"].items())
    peers = ", ".join(f"{name} {number}" for name, number in summary["peers"].items())
    return "\n".join(
        [
            f"{summary['cpu']}, {summary['threads']} threads. Peak GFLOP/s: {peaks}.",
            f"Eager is {peers}.",
            "",
            *(f"| {' | '.join(map(str.rjust, row, widths))} |" for row in rows),
            *(
                f"\n{name}: {describe_words(result)}."
                for name, result in summary["workloads"].items()
                if result["weft"]["words"]
            ),
        ]
    )
