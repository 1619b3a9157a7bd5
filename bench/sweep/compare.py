"""Compares Sluice's speed in two sweeps, cell by cell."""

import argparse
import statistics
import sys
from pathlib import Path

from results import SLUICE, Cell, Measurement, is_peer, load


def by_cell(path: Path) -> dict[tuple[str, Cell], Measurement]:
    return {(run.target, m.cell): m for run in load(path) for m in run.measurements}


def drift(old: Measurement, new: Measurement) -> float:
    """How much faster everything else was, which is the machine's doing."""
    shared = old.nanoseconds.keys() & new.nanoseconds.keys()
    others = [name for name in shared if is_peer(name) or name.startswith("floor")]
    return statistics.median([new.rate(name) / old.rate(name) for name in others] or [1.0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    args = parser.parse_args()
    old, new = by_cell(args.old), by_cell(args.new)
    shared = old.keys() & new.keys()
    if not shared:
        sys.exit("the sweeps have no cell in common")
    raw = {key: new[key].rate(SLUICE) / old[key].rate(SLUICE) for key in shared}
    corrected = {key: raw[key] / drift(old[key], new[key]) for key in shared}
    print(f"{'Gelem/s, worst first':60}    old     new   ratio  without drift")
    for key in sorted(shared, key=corrected.__getitem__):
        rates = f"{old[key].rate(SLUICE):7.2f} {new[key].rate(SLUICE):7.2f}"
        print(f"{key[0]:9}{key[1]!s:51}{rates} {raw[key]:6.2f}x {corrected[key]:6.2f}x")
    means = [statistics.geometric_mean(ratios.values()) for ratios in (raw, corrected)]
    print(f"{'Geometric mean':75} {means[0]:6.2f}x {means[1]:6.2f}x")
    print(f"{len(old) - len(shared)} cells are only old, {len(new) - len(shared)} only new")


if __name__ == "__main__":
    main()
