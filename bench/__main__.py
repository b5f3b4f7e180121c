import argparse
import json
import os
import sys

from bench.contests import measure
from bench.measure import BenchmarkError, Settings, measure_peak
from bench.report import format_table, summarize
from bench.workloads import DEFAULT_WORKLOADS, WORKLOADS


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times compiled models beside PyTorch eager. Keep the machine idle meanwhile.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument(
        "workloads",
        nargs="*",
        default=DEFAULT_WORKLOADS,
        metavar="WORKLOAD",
        help=f"any of {', '.join(WORKLOADS)}",
    )
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--threads", type=positive, default=cores, help="for both sides")
    parser.add_argument("--turns", type=positive, default=3, help="how often each side is started")
    parser.add_argument(
        "--repeat",
        type=positive,
        default=5,
        help="timed steps in a turn; tag-ud takes three times as many",
    )
    parser.add_argument(
        "--compile", action="store_true", help="also time tag-ud's peer under torch.compile"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args()
    for name in options.workloads:
        if name not in WORKLOADS:
            parser.error(f"there is no workload '{name}'; choose from {', '.join(WORKLOADS)}")
    return options


def main() -> None:
    options = parse_options()
    settings = Settings(options.threads, options.turns, options.repeat, options.compile)
    try:
        peaks = measure_peak(settings.threads)
        results = [result for name in options.workloads if (result := measure(name, settings))]
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    summary = summarize(results, peaks, settings)
    print(json.dumps(summary, indent=2) if options.json else format_table(summary))


if __name__ == "__main__":
    main()
