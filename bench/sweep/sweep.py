"""Times Sluice, its peers and the floor in interleaved rounds, and saves the results."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from results import SLUICE, Cell, Measurement, Run, save

PEERS = ("pytorch", "onednn", "ggml")
# Holds the peers to the instructions that a target of ours may use.
PEER_LIMITS = {
    "avx2": {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2_VNNI_2"},
    "baseline": {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41"},
}


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def shapes(text: str) -> list[tuple[int, int]]:
    matches = [re.fullmatch(r"(?:([1-9]\d*)x)?([1-9]\d*)", word) for word in words(text)]
    if not all(matches):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list such as 2048,32x14336")
    return [(int(match[1] or 1), int(match[2])) for match in matches if match]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the sluice_bench executable")
    parser.add_argument("--out", type=Path, default=Path("sweep.json"))
    parser.add_argument("--targets", type=words, default="avx512,avx2")
    parser.add_argument("--ops", type=words, default="silu,swish,swiglu")
    parser.add_argument("--types", type=words, default="f32,f16,bf16")
    parser.add_argument("--shapes", type=shapes, default="2048,14336,32x14336,2048x14336")
    parser.add_argument("--layouts", type=words, default="dense")
    parser.add_argument("--values", type=words, default="normal")
    parser.add_argument("--rounds", type=int, default=7)
    return parser.parse_args()


def measure(program: Path, run: Run, cells: list[Cell], rounds: int) -> None:
    finished = subprocess.run(
        [
            program,
            "--benchmark_format=json",
            "--benchmark_min_time=0.01",
            str(rounds),
            *map(str, cells),
        ],
        env=os.environ | PEER_LIMITS.get(run.target, {}) | {"SLUICE_TARGET": run.target},
        capture_output=True,
        text=True,
        check=False,
    )
    if finished.returncode != 0:
        sys.exit(f"{run.target}: {finished.stderr.strip()}")
    output = json.loads(finished.stdout)
    for key, description in output["context"].items():
        if key.startswith("implementation:"):
            run.implementations[key.removeprefix("implementation:")] = description
    run.missing = [peer for peer in PEERS if peer not in run.implementations]
    measurements = {str(cell): Measurement(cell) for cell in cells}
    for timing in output["benchmarks"]:
        cell, name = timing["name"].removesuffix("/real_time").rsplit("/", 1)
        if timing.get("error_occurred"):
            measurements[cell].skipped[name] = timing["error_message"]
            continue
        measurements[cell].nanoseconds.setdefault(name, []).append(timing["real_time"])
        if "ulp" in timing:
            measurements[cell].ulp[name] = timing["ulp"]
    run.measurements += measurements.values()


def print_summary(run: Run) -> None:
    for m in run.measurements:
        rates = "  ".join(f"{name} {m.rate(name):.2f}" for name in m.nanoseconds if name != SLUICE)
        print(f"{m.cell!s:42} {m.rate(SLUICE):6.2f} Gelem/s  {rates}")
    ratios = [m.speedup(peer) for m in run.measurements if (peer := m.fastest_peer("ggml"))]
    if ratios:
        print(
            f"{run.target}: {statistics.geometric_mean(ratios):.2f}x, at least {min(ratios):.2f}x"
        )
    print(f"{run.implementations}; not installed: {', '.join(run.missing) or 'none'}")


def main() -> None:
    args = parse_arguments()
    cells = [
        Cell(op, type_, rows, cols, layout, values)
        for op, type_, (rows, cols), layout, values in product(
            args.ops, args.types, args.shapes, args.layouts, args.values
        )
    ]
    runs = [Run(os.uname().machine, f"{datetime.now(UTC):%F %R}", name) for name in args.targets]
    for run in runs:
        measure(args.program, run, cells, args.rounds)
        print_summary(run)
    save(runs, args.out)


if __name__ == "__main__":
    main()
