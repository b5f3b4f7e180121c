"""A run's results, as Markdown."""

from bench.processes import BenchmarkError
from bench.verdicts import Record, judge_limits
from bench.workloads import PEERS, find_workload

TITLES = {"weft": "Weft", "eager": "Eager", "compiled": "torch.compile", "onnx": "ONNX Runtime"}
BEGIN, END = "<!-- begin: scripts/bench -->", "<!-- end: scripts/bench -->"


def table(headings: list[str], rows: list[list[str]]) -> list[str]:
    if not rows:
        return []
    return [f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows]] + [""]


def emphasize(verdict: str) -> str:
    return "**missed**" if verdict == "missed" else verdict


def describe_machine(summary: Record) -> str:
    machine = summary["machine"]
    return (
        f"{machine['cpu']}, {summary['settings']['threads']} threads: a peak of "
        f"{machine['peak_gflops']:.0f} GFLOP/s, reading {machine['read_gb_per_s']:.1f} GB/s"
    )


def describe_side(side: Record | None) -> str:
    if side is None:
        return "not run"
    return "failed" if "failure" in side else f"{side['ms']:,.0f} ({side['peak_mib']:,.0f})"


def times_row(name: str, result: Record) -> list[str]:
    cells = {peer: describe_side(result["peers"].get(peer)) for peer in PEERS}
    if find_workload(name, tiny=False).trains:
        cells["onnx"] = "n/a"
    return [f"`{name}`", describe_side(result["weft"]), *cells.values()]


def describe_limit(result: Record) -> str:
    if "gigabytes" in result:
        return f"{result['roofline']['read_gb_per_s']:.1f} GB/s"
    return f"{result['roofline']['peak_gflops']:.0f} GFLOP/s"


def targets_row(name: str, result: Record) -> list[str]:
    verdict = result["verdict"]
    ratio = "none" if verdict["ratio"] is None else f"{verdict['ratio']:.2f}"
    most_mib = "none" if verdict["most_mib"] is None else f"{verdict['most_mib']:,.0f}"
    return [
        f"`{name}`",
        f"{ratio} ({verdict['least_ratio']:g})",
        f"{verdict['share']:.1%} ({verdict['least_share']:.0%})",
        describe_limit(result),
        emphasize(verdict["speed"]),
        f"{result['weft']['peak_mib']:,.0f} ({most_mib})",
        emphasize(verdict["memory"]),
    ]


def figure_row(figure: Record) -> list[str]:
    limits = [f"at {end} {figure[end]:g}" for end in ("least", "most") if figure[end] is not None]
    measured = f"{figure['value']:.2f} {figure['unit']}"
    return [
        figure["name"],
        f"{measured} ({figure['basis']})" if figure["basis"] else measured,
        ", ".join(limits) or "none",
        emphasize(judge_limits(figure["value"], figure["least"], figure["most"])) if limits else "",
    ]


def notes(summary: Record) -> list[str]:
    lines = [
        f"- `{name}`: {TITLES[peer]} failed, and the verdicts leave it out: {side['failure']}"
        for name, result in summary["workloads"].items()
        for peer, side in result["peers"].items()
        if "failure" in side
    ]
    for outcome in ("failed", "skipped"):
        lines += [f"- `{name}` {outcome}: {why}" for name, why in summary[outcome].items()]
    return lines


def format_report(summary: Record) -> str:
    workloads = summary["workloads"].items()
    versions = ", ".join(f"{name} {number}" for name, number in summary["versions"].items())
    lines = [f"{describe_machine(summary)}.", f"Peers: {versions}.", ""]
    if summary["settings"]["tiny"]:
        lines += ["The models were shrunk by `--tiny`, so these figures mean nothing.", ""]
    lines += table(
        ["Milliseconds a step (peak MiB)", *TITLES.values()],
        [times_row(name, result) for name, result in workloads],
    )
    lines += table(
        ["Measured (target)", "Ratio", "Share", "Of", "Speed", "Peak MiB", "Memory"],
        [targets_row(name, result) for name, result in workloads],
    )
    lines += table(
        ["Figure", "Measured", "Target", "Verdict"], list(map(figure_row, summary["figures"]))
    )
    return "\n".join(lines + notes(summary)).strip()


def replace_between_markers(page: str, text: str) -> str:
    before, _, rest = page.partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise BenchmarkError(f"the page has no {BEGIN} followed by {END}")
    return f"{before}{BEGIN}\n\n{text}\n\n{END}{after}"
