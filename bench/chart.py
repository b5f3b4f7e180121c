"""Each side's share of the machine, as bars in SVG.

The page shows through, so every colour is a middle tone that can be read on white and on black.
"""

from xml.sax.saxutils import escape

from bench.report import TITLES, describe_machine
from bench.verdicts import Record, share_of_machine

COLOURS = {"weft": "#2f81f7", "eager": "#d9730d", "compiled": "#a371f7", "onnx": "#2da44e"}
INK = "#767e88"
WIDTH, LEFT, PLOT, TOP, ROW, GAP = 720, 215, 430, 68, 15, 12


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def draw_side(name: str, result: Record, y: int, scale: float) -> list[str]:
    side = result["weft"] if name == "weft" else result["peers"][name]
    label = text(LEFT - 8, y + 10, TITLES[name], 'text-anchor="end"')
    if "failure" in side:
        return [label, text(LEFT + 6, y + 10, "failed", 'font-style="italic"')]
    length = scale * share_of_machine(result, side["ms"])
    return [
        label,
        f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="12" fill="{COLOURS[name]}"/>',
        text(LEFT + length + 6, y + 10, f"{side['ms']:,.0f} ms"),
    ]


def draw_grid(bottom: int, scale: float) -> list[str]:
    parts = []
    for percent in range(0, 101, 25):
        x = LEFT + scale * percent / 100
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="{INK}" opacity="0.25"/>')
        parts.append(text(x, TOP - 10, f"{percent}%", 'text-anchor="middle"'))
    return parts


def draw_chart(summary: Record) -> str:
    workloads = summary["workloads"]
    shares = [
        share_of_machine(result, side["ms"])
        for result in workloads.values()
        for side in [result["weft"], *result["peers"].values()]
        if "ms" in side
    ]
    scale = PLOT / max([1, *shares])
    bars, y = [], TOP
    for name, result in workloads.items():
        bars.append(text(2, y + 10, name, 'font-weight="bold" font-size="13"'))
        for side in ["weft", *result["peers"]]:
            bars += draw_side(side, result, y, scale)
            y += ROW
        y += GAP
    title = "Share of the f32 peak, or for generate of the read bandwidth (longer is faster)"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
            f'viewBox="0 0 {WIDTH} {y}" font-family="sans-serif" font-size="12" fill="{INK}">',
            f"<title>{title}</title>",
            text(2, 16, title, 'font-weight="bold" font-size="14"'),
            text(2, 35, describe_machine(summary)),
            *draw_grid(y - GAP, scale),
            *bars,
            "</svg>\n",
        ]
    )
