"""Times Sluice, its peers and the floor in interleaved rounds, and writes JSON and a report."""

import argparse
import re
import sys
from datetime import datetime
from pathlib import Path

import plan
import report
from harness import HarnessError, Progress, TargetAbsentError, machine_name, measure
from results import HEADLINE_OPS, STANDARD_SHAPES, TYPES, Cell, Run, least_leads, save

TARGETS = ("cuda", "avx512", "avx2", "neon", "baseline", "opencl")
PEERS = {
    "cpu": ("pytorch", "torch_compile", "onednn", "onnxruntime", "ggml"),
    "cuda": ("pytorch_python", "torch_compile", "vllm", "flashinfer", "liger"),
    "opencl": (),
}
# Holds the peers to the instructions that a target of ours may use.
PEER_LIMITS = {
    "avx2": {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2_VNNI_2"},
    "baseline": {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41"},
}
MAX_ELEMENTS = 1 << 30


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def count(text: str) -> int:
    if not 1 <= int(text) <= 4096:
        raise ValueError(text)
    return int(text)


def counts(text: str) -> list[int]:
    return list(map(count, words(text)))


def shapes(text: str) -> list[plan.Shape]:
    matches = [re.fullmatch(r"(?:([1-9]\d*)x)?([1-9]\d*)", word) for word in words(text)]
    if not all(matches):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list such as 2048,32x14336")
    found = [(int(match[1] or 1), int(match[2])) for match in matches if match]
    if any(rows * cols > MAX_ELEMENTS for rows, cols in found):
        raise argparse.ArgumentTypeError("a shape may have at most 2^30 elements")
    return found


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harness", type=Path, required=True, help="libsluice_harness.so")
    parser.add_argument(
        "--out", type=Path, default=Path("sweep.json"), help="the report goes beside it"
    )
    parser.add_argument("--targets", type=words, help="by default, all that this machine runs")
    parser.add_argument("--rounds", type=count, default=5)
    parser.add_argument(
        "--awkward",
        action="store_true",
        help="only broadcasts, short rows, transposes and the like, in each of --types",
    )
    cells = parser.add_argument_group(
        "cells", "any of these replaces the default sweep with a grid"
    )
    cells.add_argument("--ops", type=words, help=f"default {','.join(HEADLINE_OPS)}")
    cells.add_argument("--types", type=words, help="f32, f16, bf16, or i8 for silu")
    cells.add_argument("--shapes", type=shapes, help="such as 2048,32x14336")
    cells.add_argument(
        "--layouts", type=words, help="dense, packed or others from docs/performance.md"
    )
    cells.add_argument("--values", type=words, help="normal, mixed, or a number")
    cells.add_argument("--threads", type=counts)
    return parser.parse_args()


def cells_for(args: argparse.Namespace, target: str, in_full: bool) -> list[Cell]:
    on_cpu = target not in PEERS
    if args.awkward:
        return plan.awkward(args.types or ["f32", "bf16"])
    if not any((args.ops, args.types, args.shapes, args.layouts, args.values, args.threads)):
        return plan.full(on_cpu) if in_full else plan.brief()
    cells = plan.grid(
        args.ops or HEADLINE_OPS,
        args.types or TYPES,
        args.shapes or STANDARD_SHAPES,
        args.layouts or ["dense"],
        args.values or ["normal"],
        (on_cpu and args.threads) or [1],
    )
    unary = ("silu", "swish")
    return [c for c in cells if c.op not in unary or c.layout not in ("packed", "interleaved")]


def available_targets(args: argparse.Namespace, worker: list[str | Path]) -> list[str]:
    found = []
    for target in args.targets or TARGETS:
        try:
            measure(
                [*worker, "--without-python-peers"], target, [Cell("silu", "f32", 1, 16)], 1, 1e-4
            )
            found.append(target)
        except TargetAbsentError as error:
            if args.targets:
                raise HarnessError(f"{target}: {error}") from error
            print(f"Not measured: {target}: {error}")
    return found


def cost(cell: Cell) -> float:
    return 1 + cell.elements / 8e6


def print_summary(run: Run) -> None:
    print(f"\n{run.target:64}Gelem/s  over dense  against the fastest peer")
    print(*(m.summary() for m in run.measurements), sep="\n")
    print(*run.headline(), *run.exclusions(), sep="\n")
    if run.missing:
        print(f"Not installed: {', '.join(run.missing)}")


def main() -> None:
    args = parse_arguments()
    worker: list[str | Path] = [
        sys.executable,
        Path(__file__).with_name("worker.py"),
        args.harness.resolve(),
    ]
    targets = available_targets(args, worker)
    plans = {t: cells_for(args, t, bool(args.targets) or t == targets[0]) for t in targets}
    if not all(plans.values()):
        raise HarnessError("no cell is left: packed and interleaved layouts need two inputs")
    progress = Progress(sum(cost(cell) for cells in plans.values() for cell in cells))
    runs: list[Run] = []
    for target, cells in plans.items():
        described, measurements = measure(
            worker,
            target,
            cells,
            args.rounds,
            0.008,
            PEER_LIMITS.get(target),
            lambda cell: progress.advance(cost(cell), str(cell)),
        )
        missing = [peer for peer in PEERS.get(target, PEERS["cpu"]) if peer not in described]
        runs.append(
            Run(machine_name(), f"{datetime.now():%F %R}", target, described, missing, measurements)
        )
        save(runs, args.out)
        print_summary(runs[-1])
    page = args.out.with_suffix(".html")
    page.write_text(report.page(runs), encoding="utf-8")
    print(f"\nWrote {args.out} and {page}")
    if least := least_leads(runs, 5):
        print("\nThe least leads:", *(f"{run.target:9}{m.summary()}" for run, m in least), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except HarnessError as error:
        sys.exit(str(error))
