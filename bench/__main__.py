import argparse
import json
import os
import sys
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path

from bench.contests import measure_workload
from bench.engines.contests import measure_row
from bench.engines.environment import versions_of
from bench.engines.workloads import ENGINE_ROWS, ENGINES
from bench.engines.workloads import PEERS as ENGINE_PEERS
from bench.figures import FIGURES
from bench.machine import best_roofline, describe_cpu, measure_roofline
from bench.processes import BenchmarkError, Skipped, announce
from bench.publishing import format_summary, write_charts, write_docs
from bench.turns import Settings
from bench.verdicts import Record, judge
from bench.workloads import ARTEFACTS, PEERS, WORKLOADS, find_workload

VERSION = 4
BENCHMARKS = ENGINE_ROWS + [workload.name for workload in WORKLOADS] + list(FIGURES)
GROUPS = {"engines": ENGINE_ROWS}
ALL_PEERS = list(dict.fromkeys(PEERS + ENGINES))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def peer_list(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if not set(names) <= set(ALL_PEERS):
        raise argparse.ArgumentTypeError(f"expected none, or some of {','.join(ALL_PEERS)}")
    return [peer for peer in ALL_PEERS if peer in names]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times compiled models beside their peers. Keep the machine idle meanwhile.",
    )
    add = parser.add_argument
    choices = ", ".join([*GROUPS, *BENCHMARKS])
    add("names", nargs="*", metavar="NAME", help=f"any of {choices} (default: all)")
    add(
        "--peers", type=peer_list, default=ALL_PEERS, help=f"none, or some of {','.join(ALL_PEERS)}"
    )
    for flag, usual, meaning in [
        ("--threads", len(os.sched_getaffinity(0)), "threads for every side"),
        ("--turns", 3, "the most rounds that a side takes"),
        ("--budget", 20, "seconds of rounds after which a side takes no more"),
        ("--limit", 600, "seconds that a peer may take to start, or for one round"),
        ("--perplexity-tokens", Settings.perplexity_tokens, "of the test text, for perplexity"),
    ]:
        add(flag, type=positive, default=usual, metavar="N", help=f"{meaning} (default: {usual})")
    add("--tiny", action="store_true", help="shrink the models, to try the harness out")
    out = ARTEFACTS / "results.json"
    add("--out", type=Path, default=out, metavar="FILE", help="the JSON; charts go beside it")
    add("--report", type=Path, metavar="FILE", help="measure nothing, and report this JSON")
    add(
        "--write-docs",
        action="store_true",
        help="also rewrite the tables and charts of what was run, in the README and the manual",
    )
    add("--json", action="store_true", help="print JSON instead of tables")
    options = parser.parse_args()
    for name in options.names:
        if name not in BENCHMARKS and name not in GROUPS:
            parser.error(f"there is no benchmark '{name}'; choose from {choices}")
    options.names = [each for name in options.names for each in GROUPS.get(name, [name])]
    return options


def measure_into(summary: Record, name: str, settings: Settings) -> None:
    try:
        if name in FIGURES:
            summary["figures"].extend(map(asdict, FIGURES[name](settings)))
            return
        if name in ENGINE_ROWS:
            result = summary["engines"][name] = measure_row(name, settings)
            for peer in result["peers"]:
                summary["engine_versions"] |= versions_of(ENGINE_PEERS[peer].engine)
        else:
            result = summary["workloads"][name] = measure_workload(name, settings)
            result["verdict"] = judge(result, find_workload(name, settings.tiny).target)
        summary["machine"] |= best_roofline([summary["machine"], result["roofline"]])
    except BenchmarkError as error:
        summary["skipped" if isinstance(error, Skipped) else "failed"][name] = str(error)


def measure(options: argparse.Namespace) -> Record:
    """Saves after each benchmark, so that a run that is stopped loses little."""
    settings = Settings(**{field.name: getattr(options, field.name) for field in fields(Settings)})
    names = list(dict.fromkeys(options.names or BENCHMARKS))
    runs_onnx = "onnx" in settings.peers and not set(names) <= set(ENGINE_ROWS)
    packages = ["transformers", "torch", *["onnxruntime"] * runs_onnx]
    summary: Record = {
        "version": VERSION,
        "machine": {"cpu": describe_cpu(), **measure_roofline(settings.threads)},
        "settings": asdict(settings),
        "versions": {name: version(name) for name in packages},
        "engine_versions": {},
        "engines": {},
        "workloads": {},
        "figures": [],
        "failed": {},
        "skipped": {},
    }
    options.out.parent.mkdir(parents=True, exist_ok=True)
    for name in names:
        announce(f"{name}: building")
        measure_into(summary, name, settings)
        options.out.write_text(json.dumps(summary, indent=2) + "\n")
        write_charts(summary, options.out)
    announce(f"wrote {options.out}, and the charts beside it")
    return summary


def read_summary(path: Path) -> Record:
    summary = json.loads(path.read_text())
    if not isinstance(summary, dict) or summary.get("version") != VERSION:
        raise BenchmarkError(f"{path}: is not a benchmark's results of version {VERSION}")
    return summary


def main() -> None:
    options = parse_options()
    try:
        summary = read_summary(options.report) if options.report else measure(options)
        print(json.dumps(summary, indent=2) if options.json else format_summary(summary))
        if options.write_docs:
            write_docs(summary)
    except (BenchmarkError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"error: {error}")
    if summary["failed"]:
        sys.exit(f"error: these failed: {', '.join(summary['failed'])}")


if __name__ == "__main__":
    main()
