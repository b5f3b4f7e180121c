"""A run's results, as Markdown."""

from collections.abc import Callable

from bench.engines.workloads import ENGINE_ROWS
from bench.processes import BenchmarkError
from bench.verdicts import Record, judge_limits
from bench.workloads import PEERS, find_workload

TITLES = {"weft": "Weft", "eager": "Eager", "compiled": "torch.compile", "onnx": "ONNX Runtime"}
BEGIN, END = "<!-- begin: scripts/bench{} -->", "<!-- end: scripts/bench{} -->"


def table(headings: list[str], rows: list[list[str]]) -> list[str]:
    if not rows:
        return []
    return [f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows]] + [""]


def emphasize(verdict: str) -> str:
    return "**missed**" if verdict == "missed" else verdict


def describe_machine(summary: Record, kind: str = "f32") -> str:
    machine = summary["machine"]
    peak = f"{machine['peak_gflops']:.0f} GFLOP/s"
    if kind == "int8":
        peak = f"{machine['peak_int8_gops']:,.0f} GOP/s"
    return (
        f"{machine['cpu']}, {summary['settings']['threads']} threads: a peak of "
        f"{peak}, reading {machine['read_gb_per_s']:.1f} GB/s"
    )


def describe_versions(versions: dict[str, str]) -> str:
    return f"Peers: {', '.join(f'{name} {number}' for name, number in versions.items()) or 'none'}."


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
    if "int8_gop" in result:
        return f"{result['roofline']['peak_int8_gops']:,.0f} GOP/s"
    return f"{result['roofline']['peak_gflops']:.0f} GFLOP/s"


def speed_cells(result: Record) -> list[str]:
    verdict = result["verdict"]
    ratio = "none" if verdict["ratio"] is None else f"{verdict['ratio']:.2f}"
    most_mib = "none" if verdict["most_mib"] is None else f"{verdict['most_mib']:,.0f}"
    least_share = "none" if verdict["least_share"] is None else f"{verdict['least_share']:.0%}"
    return [
        f"{ratio} ({verdict['least_ratio']:g})",
        f"{verdict['share']:.1%} ({least_share})",
        emphasize(verdict["speed"]),
        f"{result['weft']['peak_mib']:,.0f} ({most_mib})",
        emphasize(verdict["memory"]),
    ]


def targets_row(name: str, result: Record) -> list[str]:
    ratio, share, *verdicts = speed_cells(result)
    return [f"`{name}`", ratio, share, describe_limit(result), *verdicts]


def figure_row(figure: Record) -> list[str]:
    limits = [f"at {end} {figure[end]:g}" for end in ("least", "most") if figure[end] is not None]
    measured = f"{figure['value']:.2f} {figure['unit']}"
    return [
        figure["name"],
        f"{measured} ({figure['basis']})" if figure["basis"] else measured,
        ", ".join(limits) or "none",
        emphasize(judge_limits(figure["value"], figure["least"], figure["most"])) if limits else "",
    ]


def failures(results: Record, titles: dict[str, str]) -> list[str]:
    return [
        f"- `{name}`: {titles[peer]} failed, and the verdicts leave it out: {side['failure']}"
        for name, result in results.items()
        for peer, side in result["peers"].items()
        if "failure" in side
    ]


def not_measured(summary: Record, wanted: Callable[[str], bool]) -> list[str]:
    return [
        f"- `{name}` {outcome}: {why}"
        for outcome in ("failed", "skipped")
        for name, why in summary[outcome].items()
        if wanted(name)
    ]


def format_report(summary: Record) -> str:
    workloads = summary["workloads"].items()
    lines = [f"{describe_machine(summary)}.", describe_versions(summary["versions"]), ""]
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
    lines += failures(summary["workloads"], TITLES) + not_measured(
        summary, lambda name: name not in ENGINE_ROWS
    )
    return "\n".join(lines).strip()


def replace_between_markers(page: str, text: str, section: str = "") -> str:
    begin, end = (marker.format(f" {section}".rstrip()) for marker in (BEGIN, END))
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise BenchmarkError(f"the page has no {begin} followed by {end}")
    return f"{before}{begin}\n\n{text}\n\n{end}{after}"
