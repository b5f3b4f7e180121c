import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench.gpu import bundle, parity
from bench.gpu.race import Race
from bench.processes import BenchmarkError, announce, ask
from bench.turns import Settings
from bench.workloads import TREEBANK

FORMAT_VERSION = 1


def describe_parity(row: dict[str, Any]) -> str:
    if "outputs" not in row:
        cells = [row.get("skipped") or f"**failed**: {row['failure']}", *[""] * 4]
    else:
        cells = [f"{row[name]:.1e}" for name in ["outputs", "gradients", "losses"]]
        cells += ["yes" if row["repeats"] else "no", "holds" if row["holds"] else "**fails**"]
    return f"| {' | '.join([row['model'], row['target'], *cells])} |"


def describe_side(side: dict[str, Any] | None) -> str:
    if side is None or "failure" in side:
        return side["failure"] if side else "not run"
    text = f"{side['ms']:,.2f} ({side['peak_mib']:,.0f})"
    if "ratio" not in side:
        return text
    verdict = "met" if side["ratio"] >= side["goal"] else "**missed**"
    return f"{text}: {side['ratio']:.2f}x, {side['goal']}x {verdict}"


def describe(results: dict[str, Any]) -> str:
    lines = [f"Device: {results['device']}", ""]
    lines += ["| Model | Target | Outputs | Gradients | Losses | Repeats | Parity |"]
    lines += ["|" + " --- |" * 7, *map(describe_parity, results["parity"]), ""]
    lines += ["| Workload | Weft, ms (MiB) | PyTorch eager | torch.compile |", "|" + " --- |" * 4]
    for name, race in results["workloads"].items():
        sides = [race["weft"], race["peers"].get("eager"), race["peers"].get("compiled")]
        lines.append(f"| {' | '.join([name, *map(describe_side, sides)])} |")
    return "\n".join(lines) + "\n"


def check(settings: Settings) -> dict[str, Any]:
    devices = ask([bundle.BUNDLE / bundle.WORKLOADS[0].name, "info", "--json"])["code"]["devices"]
    workloads = [each for each in bundle.WORKLOADS if each.kind != "tag" or TREEBANK.exists()]
    if not devices:
        announce("there is no CUDA device, so no workload is timed")
    elif workloads != bundle.WORKLOADS:
        announce(f"there is no {TREEBANK}, so tagging is not timed")
    with ExitStack() as stack, ThreadPoolExecutor(settings.threads) as pool:
        races = [Race(workload, settings, stack) for workload in workloads if devices]
        announce("checking parity")
        pairs = [(each, target) for each in bundle.SPECIMENS for target in each.targets]
        rows = list(pool.map(lambda pair: parity.check(*pair), pairs))
        for race in races:
            race.await_peers()
        announce("timing")
        timings = {race.workload.name: race.run() for race in races}
    device = devices[0] if devices else "none for CUDA"
    return {"version": FORMAT_VERSION, "device": device, "parity": rows, "workloads": timings}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check")
    parser.add_argument("--pack", action="store_true", help="only build the programs")
    parser.add_argument("--no-peers", action="store_true", help="time Weft alone")
    parser.add_argument("--out", type=Path, default=bundle.BUNDLE, help="the report's folder")
    options = parser.parse_args()
    if options.pack or not bundle.BUNDLE.exists():
        bundle.pack()
    if options.pack:
        return
    paths = [str(bundle.LIBRARIES), os.environ.get("LD_LIBRARY_PATH", "")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))
    peers = [] if options.no_peers else ["eager", "compiled"]
    if peers and not (find_spec("torch") and find_spec("transformers")):
        announce("PyTorch or transformers is not installed, so Weft is timed alone")
        peers = []
    threads = len(os.sched_getaffinity(0))
    results = check(Settings(threads, peers, turns=2, budget=60, limit=900, tiny=False))
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "report.json").write_text(json.dumps(results, indent=1))
    (options.out / "report.md").write_text(describe(results))
    print(describe(results), end="")
    verdicts = [row["holds"] for row in results["parity"] if "holds" in row]
    if not verdicts or not all(verdicts):
        sys.exit("error: parity fails" if verdicts else "error: there is no device to check")


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
