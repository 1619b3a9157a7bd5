"""Throughput against size, as inline SVG with two logarithmic axes."""

import math
from html import escape

WIDTH, HEIGHT = 340, 220
LEFT, RIGHT, TOP, BOTTOM = 40, 14, 26, 24
COLOURS = {
    "sluice": "#d55e00",
    "sluice_fast": "#e69f00",
    "pytorch": "#0072b2",
    "pytorch_python": "#0072b2",
    "torch_compile": "#56b4e9",
    "onednn": "#009e73",
    "onednn_fused": "#7fce9f",
    "onnxruntime": "#cc79a7",
    "ggml": "#7b3294",
    "floor": "#999999",
}


def stroke(name: str) -> str:
    dashes = ' stroke-dasharray="4 3"' if name.startswith("floor") else ""
    width = 3 if name == "sluice" else 1.5
    return f'stroke="{COLOURS.get(name, "#555555")}" stroke-width="{width}"{dashes}'


def legend(names: list[str]) -> str:
    line = '<svg width="26" height="10"><path d="M0 5h24" {}/></svg>'
    return " ".join(f"<span>{line.format(stroke(name))}{escape(name)}</span>" for name in names)


def size_label(elements: float) -> str:
    steps = min(3, int(math.log10(elements)) // 3)
    return f"{elements / 1000**steps:g}{' kMG'[steps].strip()}"


def chart(title: str, lines: dict[str, dict[int, float]]) -> str:
    """`lines` has Gelem/s by implementation and number of elements."""
    sizes = [math.log10(size) for points in lines.values() for size in points]
    rates = [math.log2(rate) for points in lines.values() for rate in points.values()]
    x0, x1 = math.floor(min(sizes)), math.floor(max(sizes)) + 1
    y0, y1 = math.floor(min(rates)), math.floor(max(rates)) + 1

    def x(size: float) -> float:
        return round(LEFT + (math.log10(size) - x0) / (x1 - x0) * (WIDTH - LEFT - RIGHT), 1)

    def y(rate: float) -> float:
        return round(TOP + (y1 - math.log2(rate)) / (y1 - y0) * (HEIGHT - TOP - BOTTOM), 1)

    parts = [f'<text x="{LEFT}" y="15" class="title">{escape(title)}</text>']
    for size in (10**power for power in range(x0, x1 + 1)):
        parts.append(
            f'<text x="{x(size)}" y="{HEIGHT - 8}" text-anchor="middle">{size_label(size)}</text>'
        )
    for rate in (2.0**power for power in range(y0, y1 + 1, 1 + (y1 - y0) // 9)):
        parts.append(f'<path class="grid" d="M{LEFT} {y(rate)}H{WIDTH - RIGHT}"/>')
        parts.append(
            f'<text x="{LEFT - 4}" y="{y(rate) + 4}" text-anchor="end">{round(rate, 3):g}</text>'
        )
    for name, points in lines.items():
        path = " ".join(f"{x(size)},{y(rate)}" for size, rate in sorted(points.items()))
        parts.append(f'<polyline points="{path}" fill="none" {stroke(name)}/>')
        parts += [
            f'<circle cx="{x(size)}" cy="{y(rate)}" r="1" {stroke(name)}>'
            f"<title>{escape(name)}: {rate:.3g} Gelem/s on {size:,}</title></circle>"
            for size, rate in points.items()
        ]
    return f'<svg width="{WIDTH}" height="{HEIGHT}" role="img">{"".join(parts)}</svg>'
