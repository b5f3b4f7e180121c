"""The engine workloads' results, as Markdown and as a chart."""

import textwrap

from bench.chart import COLOURS, Bar, draw_bars
from bench.engines.workloads import (
    ENCODER_ENGINES,
    ENCODER_PEERS,
    ENGINE_ROWS,
    PEERS,
    Workload,
    find_workload,
)
from bench.report import (
    describe_limit,
    describe_machine,
    describe_side,
    describe_versions,
    emphasize,
    failures,
    not_measured,
    speed_cells,
    table,
)
from bench.verdicts import Record, peers_that_ran, share_of_machine

ENGINE_COLOURS = {
    "onnx": COLOURS["onnx"],
    "openvino": "#a371f7",
    "ctranslate2": "#bf8700",
    "llama.cpp": "#d9730d",
}
FIGURE_FORMATS = {"error": "error {:.3f}", "perplexity": "perplexity {:.2f}", "bytes": "{:,.1f} MB"}


def rows_of(summary: Record) -> list[tuple[Workload, Record]]:
    return [(find_workload(name, tiny=False), row) for name, row in summary["engines"].items()]


def describe_rate(result: Record, side: Record | None) -> str:
    if side is None or "failure" in side:
        return describe_side(side)
    return f"{1000 * result['tokens'] / side['ms']:,.1f} ({side['peak_mib']:,.0f})"


def describe_speed(workload: Workload, result: Record, side: Record) -> str:
    if workload.kind == "encode":
        return f"{side['ms']:,.0f} ms"
    return f"{1000 * result['tokens'] / side['ms']:,.0f} tokens/s"


def describe_quality(result: Record) -> str:
    parts = []
    for figure, most in result["verdict"]["quality_limits"].items():
        form, unit = FIGURE_FORMATS[figure], 1e6 if figure == "bytes" else 1
        limit = "none" if most is None else form.removeprefix(f"{figure} ").format(most / unit)
        parts.append(f"{form.format(result['weft'][figure] / unit)} ({limit})")
    return ", ".join(parts)


def times_tables(rows: list[tuple[Workload, Record]]) -> list[str]:
    encoders, decoders = [], []
    for workload, result in rows:
        sides = [result["weft"], *(result["peers"].get(peer.name) for peer in workload.peers)]
        if workload.kind == "encode":
            encoders.append([f"`{workload.name}`", *map(describe_side, sides)])
        else:
            decoders.append([f"`{workload.name}`", *(describe_rate(result, s) for s in sides)])
    titles = ["Weft int8", *(peer.title for peer in ENCODER_PEERS)]
    return table(["Milliseconds a step (peak MiB)", *titles], encoders) + table(
        ["Tokens a second (peak MiB)", "Weft", "llama.cpp", "With flash attention"], decoders
    )


def targets_row(workload: Workload, result: Record) -> list[str]:
    verdict = result["verdict"]
    ratio, share, speed, mib, memory = speed_cells(result)
    against = PEERS[verdict["against"]].title if verdict["against"] else "none"
    quality = [describe_quality(result), emphasize(verdict["quality"])]
    name, limit = f"`{workload.name}`", describe_limit(result)
    return [name, ratio, against, share, limit, speed, mib, memory, *quality]


def format_engines(summary: Record) -> str:
    rows = rows_of(summary)
    lines = [f"{describe_machine(summary, 'int8')}.", describe_versions(summary["engine_versions"])]
    if f32 := next((row["weft"]["f32_perplexity"] for w, row in rows if w.model.has_perplexity), 0):
        tokens = summary["settings"]["perplexity_tokens"]
        lines.append(f"Perplexity is over {tokens:,} tokens, and is {f32:.2f} in f32.")
    headings = ["Measured (target)", "Ratio", "Against", "Share", "Of", "Speed", "Peak MiB"]
    headings += ["Memory", "Measure of quality", "Quality"]
    lines += ["", *times_tables(rows), *table(headings, [targets_row(*row) for row in rows])]
    lines += failures(
        summary["engines"], {name: peer.title for name, peer in PEERS.items()}
    ) + not_measured(summary, lambda name: name in ENGINE_ROWS)
    return "\n".join(lines).strip()


def headline_row(workload: Workload, result: Record) -> list[str]:
    verdict, weft = result["verdict"], result["weft"]
    leanest = min(side["peak_mib"] for side in peers_that_ran(result))
    missed = [what for what in ("speed", "memory", "quality") if verdict[what] == "missed"]
    return [
        workload.title,
        describe_speed(workload, result, weft),
        f"{verdict['ratio']:.2f} times",
        PEERS[verdict["against"]].title,
        f"{weft['peak_mib']:,.0f} and {leanest:,.0f}",
        ", ".join(missed) or "none",
    ]


def format_headline(summary: Record) -> str:
    """For the README. Every peer must have run."""
    *others, last = ENCODER_ENGINES.values()
    lead = (
        f"Quantised inference on {summary['settings']['threads']} threads of "
        f"{summary['machine']['cpu']}. An encoder's ratio is against the fastest of "
        f"{', '.join(others)} and {last}, each in f32 and int8. A decoder's is against llama.cpp "
        "at the same bits, with or without flash attention, whichever is faster."
    )
    headings = [
        "Workload",
        "Weft",
        "Speed",
        "Against",
        "Peak MiB, and the leanest peer's",
        "Targets missed",
    ]
    rows = [headline_row(*row) for row in rows_of(summary)]
    return "\n".join([textwrap.fill(lead, 120), "", *table(headings, rows)]).strip()


def bars_of(workload: Workload, result: Record) -> list[Bar]:
    """Weft, and each engine at its fastest."""
    ran = {name: side for name, side in result["peers"].items() if "failure" not in side}
    sides = {"weft": ("Weft", COLOURS["weft"], result["weft"])}
    for name in sorted(ran, key=lambda name: ran[name]["ms"]):
        peer = PEERS[name]
        title = peer.title.removesuffix(" with flash attention")
        sides.setdefault(peer.engine, (title, ENGINE_COLOURS[peer.engine], ran[name]))
    return [
        Bar(title, colour, share_of_machine(result, s["ms"]), describe_speed(workload, result, s))
        for title, colour, s in sides.values()
    ]


def draw_engines(summary: Record) -> str:
    groups = {workload.name: bars_of(workload, result) for workload, result in rows_of(summary)}
    title = "Share of the int8 peak, or for decoding of the read bandwidth (longer is faster)"
    return draw_bars(title, describe_machine(summary, "int8"), groups, left=265)
