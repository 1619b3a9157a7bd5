"""Merges sweeps, from any number of machines, into one self-contained HTML report."""

import argparse
from html import escape
from pathlib import Path

from chart import chart, legend
from results import SLUICE, WRONG, Measurement, Run, is_peer, load

STYLE = """
body { font: 14px/1.4 system-ui, sans-serif; margin: 1.5em auto; max-width: 1400px; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 2px 7px; text-align: right; border-bottom: 1px solid #ddd; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
small { color: #666; display: block } span { white-space: nowrap; margin-right: .8em }
text { font-size: 11px; fill: #555 } .title { font-size: 13px; font-weight: 600; fill: #000 }
.grid { stroke: #e5e5e5 } .wide { overflow-x: auto; font-size: 12px } .behind { color: #c00 }
"""


def implementations(run: Run) -> list[str]:
    names = {name for m in run.measurements for name in m.nanoseconds}
    names |= {name for m in run.measurements for name, why in m.skipped.items() if why == WRONG}
    return sorted(names, key=lambda name: (not name.startswith(SLUICE), not is_peer(name), name))


def charts(run: Run) -> str:
    panels: dict[str, dict[str, dict[int, float]]] = {}
    for m in run.measurements:
        if m.cell.is_plain:
            threads = f", {m.cell.threads} threads" * (m.cell.threads > 1)
            lines = panels.setdefault(f"{m.cell.op} {m.cell.type}{threads}", {})
            for name in m.nanoseconds:
                lines.setdefault(name, {})[m.cell.elements] = m.rate(name)
    return "".join(chart(title, lines) for title, lines in panels.items() if len(lines[SLUICE]) > 1)


def table_row(m: Measurement, names: list[str]) -> str:
    lead = m.lead()
    shown = f'<b class="{"behind" * (lead < 1)}">{lead:.2f}x</b>' if lead else ""
    cells = [f"<td>{escape(str(m.cell))}<td>{shown}"]
    for name in names:
        error = f"<small>{m.ulp[name]:.3g}</small>" if name in m.ulp else ""
        gap = '<td class="behind">wrong' if m.skipped.get(name) == WRONG else "<td>"
        cells.append(f"<td>{m.rate(name):.3g}{error}" if name in m.nanoseconds else gap)
    return "<tr>" + "".join(cells)


def section(run: Run) -> str:
    names = implementations(run)
    notes = [f"{name}: {text}" for name, text in run.implementations.items()]
    notes += [f"{name}: not installed" for name in run.missing]
    reasons = {pair for m in run.measurements for pair in m.skipped.items()}
    notes += [f"{name} has gaps: {reason}" for name, reason in sorted(reasons)]
    missing = f"Not installed: {', '.join(run.missing)}." if run.missing else ""
    heads = "".join(f"<th>{escape(name).replace('_', '<br>')}" for name in names)
    return f"""
<h2>{escape(run.target)} on {escape(run.machine)}</h2>
<p>{escape(run.date)}. {escape(missing)}
<p><b>{"<br>".join(map(escape, run.headline()))}</b>
<p class="behind">{escape(" ".join(run.exclusions()))}
<p>{legend(names)}
<div>{charts(run)}</div>
<div class="wide"><table><tr><th>op/type/shape/layout/values/threads<th>lead{heads}
{"".join(table_row(m, names) for m in run.measurements)}</table></div>
<ul>{"".join(f"<li>{escape(note)}" for note in notes)}</ul>"""


def page(runs: list[Run]) -> str:
    return f"""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>Sluice sweep</title><style>{STYLE}</style>
<h1>Sluice sweep</h1>
<p>Charts show Gelem/s against elements. Tables show Gelem/s, and below it the worst error on a
sample, in ULP, or in codes for a quantised result. The lead is over the fastest peer, as the median
of interleaved rounds. A floor only loads and stores, and sluice_dense runs the same op on one row
of normal values.
{"".join(map(section, runs))}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, default=Path("report.html"))
    args = parser.parse_args()
    if args.out.resolve() in (path.resolve() for path in args.sweeps):
        parser.error("--out would overwrite a sweep")
    text = page([run for path in args.sweeps for run in load(path)])
    args.out.write_text(text, encoding="utf-8", errors="replace")
    print(f"Wrote {args.out}")


if __name__ == "__main__":
    main()
