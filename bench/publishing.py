"""Puts a run's two parts, the engine workloads and the rest, on the screen and into the docs."""

from pathlib import Path

from bench.chart import draw_chart
from bench.engines.report import draw_engines, format_engines, format_headline, rows_of
from bench.engines.workloads import ENGINE_ROWS
from bench.processes import BenchmarkError
from bench.report import format_report, replace_between_markers
from bench.verdicts import Record, peers_that_ran
from bench.workloads import ROOT

PAGE, CHART, ENGINES_CHART = (
    Path("docs/reference", name) for name in ("performance.md", "performance.svg", "engines.svg")
)


def tried(summary: Record) -> set[str]:
    outcomes = ("engines", "workloads", "failed", "skipped")
    return {name for outcome in outcomes for name in summary[outcome]}


def has_engines(summary: Record) -> bool:
    return not tried(summary).isdisjoint(ENGINE_ROWS)


def has_rest(summary: Record) -> bool:
    return bool(summary["figures"] or tried(summary).difference(ENGINE_ROWS))


def format_summary(summary: Record) -> str:
    parts = []
    if summary["settings"]["tiny"]:
        parts.append("The models were shrunk by `--tiny`, so these figures mean nothing.")
    if has_engines(summary):
        parts.append(format_engines(summary))
    if has_rest(summary):
        parts.append(format_report(summary))
    return "\n\n".join(parts)


def write_charts(summary: Record, beside: Path) -> None:
    if has_engines(summary):
        beside.with_name(f"{beside.stem}-engines.svg").write_text(draw_engines(summary))
    if has_rest(summary):
        beside.with_suffix(".svg").write_text(draw_chart(summary))


def rewrite(page: Path, text: str, chart: str | Path, section: str = "") -> None:
    text += f"\n\n![Each side's share of the machine]({chart})"
    page.write_text(replace_between_markers(page.read_text(), text, section))


def write_docs(summary: Record, root: Path = ROOT) -> None:
    """A part that the run left out keeps its figures."""
    if summary["settings"]["tiny"]:
        raise BenchmarkError("the figures of --tiny mean nothing, so the docs were left alone")
    for workload, result in rows_of(summary):
        # The README says that each ratio is against the fastest of them all.
        if len(peers_that_ran(result)) < len(workload.peers):
            raise BenchmarkError(f"{workload.name} lacks a peer, so the docs were left alone")
    if has_engines(summary):
        rewrite(root / PAGE, format_engines(summary), ENGINES_CHART.name, "engines")
        rewrite(root / "README.md", format_headline(summary), ENGINES_CHART, "engines")
        (root / ENGINES_CHART).write_text(draw_engines(summary))
    if has_rest(summary):
        rewrite(root / PAGE, format_report(summary), CHART.name)
        (root / CHART).write_text(draw_chart(summary))
