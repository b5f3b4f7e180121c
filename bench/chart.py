"""Each side's share of the machine, as bars in SVG.

The page shows through, so every colour is a middle tone that can be read on white and on black.
"""

from dataclasses import dataclass
from xml.sax.saxutils import escape

from bench.report import TITLES, describe_machine
from bench.verdicts import Record, share_of_machine

COLOURS = {"weft": "#2f81f7", "eager": "#d9730d", "compiled": "#a371f7", "onnx": "#2da44e"}
INK = "#767e88"
PLOT, RIGHT, TOP, ROW, GAP = 430, 90, 68, 15, 12


@dataclass(frozen=True)
class Bar:
    title: str
    colour: str
    share: float | None
    figure: str


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def draw_bar(bar: Bar, left: int, y: int, scale: float) -> list[str]:
    label = text(left - 8, y + 10, bar.title, 'text-anchor="end"')
    if bar.share is None:
        return [label, text(left + 6, y + 10, bar.figure, 'font-style="italic"')]
    length = scale * bar.share
    return [
        label,
        f'<rect x="{left}" y="{y}" width="{length:.1f}" height="12" fill="{bar.colour}"/>',
        text(left + length + 6, y + 10, bar.figure),
    ]


def draw_grid(left: int, bottom: int, scale: float) -> list[str]:
    parts = []
    for percent in range(0, 101, 25):
        x = left + scale * percent / 100
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="{INK}" opacity="0.25"/>')
        parts.append(text(x, TOP - 10, f"{percent}%", 'text-anchor="middle"'))
    return parts


def draw_bars(title: str, subtitle: str, groups: dict[str, list[Bar]], left: int) -> str:
    """`left` is the room for a group's name and a bar's title."""
    scale = PLOT / max([1, *(bar.share or 0 for bars in groups.values() for bar in bars)])
    parts, y, width = [], TOP, left + PLOT + RIGHT
    for name, bars in groups.items():
        parts.append(text(2, y + 10, name, 'font-weight="bold" font-size="13"'))
        for bar in bars:
            parts += draw_bar(bar, left, y, scale)
            y += ROW
        y += GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}" '
            f'viewBox="0 0 {width} {y}" font-family="sans-serif" font-size="12" fill="{INK}">',
            f"<title>{title}</title>",
            text(2, 16, title, 'font-weight="bold" font-size="14"'),
            text(2, 35, subtitle),
            *draw_grid(left, y - GAP, scale),
            *parts,
            "</svg>\n",
        ]
    )


def bar_of(name: str, side: Record, result: Record) -> Bar:
    if "failure" in side:
        return Bar(TITLES[name], COLOURS[name], None, "failed")
    share = share_of_machine(result, side["ms"])
    return Bar(TITLES[name], COLOURS[name], share, f"{side['ms']:,.0f} ms")


def draw_chart(summary: Record) -> str:
    groups = {
        name: [
            bar_of(*side, result) for side in {"weft": result["weft"], **result["peers"]}.items()
        ]
        for name, result in summary["workloads"].items()
    }
    title = "Share of the f32 peak, or for generate of the read bandwidth (longer is faster)"
    return draw_bars(title, describe_machine(summary), groups, left=215)
