"""Finds the fastest schedules on this machine, and writes its tuning file for each target."""

import argparse
import hashlib
import json
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from candidates import Builder, Candidates, last_changed
from contest import (
    BEST,
    CPU_SIZES,
    THRESHOLDS,
    Contest,
    Journal,
    chosen_threshold,
    sizes_on,
)
from destination import record
from harness import HarnessError, Progress, TargetAbsentError, machine_name, output_of
from proposals import TYPES, source_of
from tuning import DEVICES, CpuModel, Tuning, Winner

from compiler import Compiler, StepError

NOT_BY_DEFAULT = ("baseline", "opencl")
# Streaming starts where it slows none of these.
THRESHOLD_CASES = list(product(("silu", "swiglu"), ("f32", "bf16")))


def some_of(choices: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not set(words := text.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"'{text}' is not a list of {', '.join(choices)}")
        return [choice for choice in choices if choice in words]

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probe", type=Path, required=True, help="the sluice_probe executable")
    parser.add_argument("--work", type=Path, required=True, help="the folder of candidates")
    parser.add_argument("--out", type=Path, required=True, help="the folder of tuning files")
    parser.add_argument(
        "--targets",
        type=lambda text: text.split(","),
        help="by default, all that run here but baseline and opencl",
    )
    parser.add_argument("--ops", help="by default, every elementwise op")
    parser.add_argument("--types", type=some_of(TYPES), default=list(TYPES))
    parser.add_argument("--classes", type=some_of(CPU_SIZES), default=list(CPU_SIZES))
    parser.add_argument(
        "--minutes", type=float, default=11, help="stop after this long; the next run goes on"
    )
    parser.add_argument(
        "--force", metavar="SOURCE", help="make this autoscheduler's best candidate win"
    )
    parser.add_argument(
        "--build-only", action="store_true", help="compile the candidates, for a bundle"
    )
    args = parser.parse_args()
    ops = output_of([args.probe, "ops"]).split()
    try:
        args.ops = some_of(ops)(args.ops) if args.ops else ops
    except argparse.ArgumentTypeError as error:
        parser.error(str(error))
    return args


class Tuner:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.deadline: float = time.monotonic() + 60 * args.minutes
        # A bundle has candidates, and no means to build more.
        settings = args.work / "build.json"
        self.build: dict[str, str] = json.loads(settings.read_text()) if settings.exists() else {}
        self.compiler = Compiler.load(Path(self.build["compiler"])) if self.build else None
        bundled = [folder.name for folder in sorted(args.work.iterdir())]
        built = self.build["targets"].split(";") if self.build else bundled
        if unknown := set(args.targets or ()) - set(built):
            raise HarnessError(
                f"{', '.join(unknown)} is not among the targets built: {', '.join(built)}"
            )
        self.targets: list[str] = args.targets or [
            t for t in built if t not in NOT_BY_DEFAULT or not self.build
        ]

    def contest(self, target: str, op: str, journal: Journal) -> Contest | None:
        """None for an op that a bundle lacks."""
        folder = self.args.work / target / op
        builder = None
        if self.compiler:
            builder = Builder(self.compiler, self.build["plugins"], target, op, folder)
        if not (candidates := builder.open() if builder else Candidates.load(folder)):
            return None
        return Contest(
            self.args.probe, target, op, folder, candidates, builder, journal, self.args.force
        )

    def journal(self, target: str, hardware: str) -> Journal:
        probe = hashlib.sha256(self.args.probe.read_bytes()).hexdigest()
        tools = self.compiler and last_changed(self.compiler)
        identity = json.dumps([hardware, probe, tools, self.args.force])
        return Journal(self.args.work / target / "journal.json", identity)

    def hardware(self) -> dict[str, tuple[CpuModel, str]]:
        """For each target that this machine runs."""
        found = {}
        for target in self.targets:
            try:
                described = output_of([self.args.probe, "describe", target])
            except TargetAbsentError as error:
                print(f"Not tuned: {target}: {error}")
                continue
            if target in DEVICES:
                found[target] = CpuModel(), described
            else:
                found[target] = CpuModel(*map(int, described.split())), machine_name()
        if not found or (self.args.targets and len(found) < len(self.targets)):
            raise HarnessError("this machine cannot run a target that was to be tuned")
        return found

    def name_of(self, cpu: CpuModel) -> str:
        return output_of([self.args.probe, "name", str(cpu.family), str(cpu.model)])

    def steps(self, target: str) -> list[tuple[str, str]]:
        return [
            (t, c) for t, c in product(self.args.types, self.args.classes) if c in sizes_on(target)
        ]

    def tune(self, target: str, cpu: CpuModel, hardware: str, progress: Progress) -> bool:
        """Whether it finished within the budget."""
        journal = self.journal(target, hardware)
        contests: dict[str, Contest] = {}
        results: dict[str, Any] = {}
        finished = True
        for op in self.args.ops:
            is_measured = all(f"{op}/{t}/{c}" in journal.steps for t, c in self.steps(target))
            if not is_measured and time.monotonic() > self.deadline:
                finished = False
                break
            if contest := self.contest(target, op, journal):
                contests[op] = contest
                results |= contest.run(self.steps(target))
            progress.advance(1, f"{target} {op}")
        if not results:
            return finished

        measured = Tuning(
            target,
            cpu,
            hardware,
            next(iter(contests.values())).candidates.halide,
            {op: contest.candidates.fingerprint for op, contest in contests.items()},
            winners={key: Winner(**r["winner"]) for key, r in results.items() if r["winner"]},
        )
        needed = (f"{op}/{t}/{c}" for op, t in THRESHOLD_CASES for c in ("medium", "large"))
        if all(key in results for key in needed):
            measured.streaming_threshold = tuned_threshold(contests, measured.winners, journal)
        path = record(measured, set(results), self.args.out, self.name_of)

        print_summary(target, results)
        for op, contest in contests.items():
            for what, cause in contest.candidates.failures.items():
                print(f"Skipped: {op} {what}: {cause}")
        print(f"{len(measured.winners)} of {len(results)} kernels have a winner. Wrote {path}")
        return finished


def tuned_threshold(
    contests: dict[str, Contest], winners: dict[str, Winner], journal: Journal
) -> int:
    gains = [
        journal.once(f"{op}/{t} threshold", partial(contests[op].streaming_gains, t, winners))
        for op, t in THRESHOLD_CASES
    ]
    least = dict(zip(THRESHOLDS, map(min, *gains), strict=True))
    return chosen_threshold(contests["silu"].candidates.untuned_threshold, least)


def print_summary(target: str, results: dict[str, Any]) -> None:
    sources = sorted({source for r in results.values() for source in r["sources"]} - {BEST})
    names = [*sources, BEST]
    print(
        f"\n{target}: speed against the untuned schedule, of each source unrefined and of the best"
    )
    print(f"{'':8}" + "".join(f"{name:>15}" for name in names))
    for size_class in sizes_on(target):
        rows = [r["sources"] for key, r in results.items() if key.endswith(size_class)]
        columns = ([found[name] for found in rows if name in found] for name in names)
        means = (
            f"{statistics.geometric_mean(column):.2f}x" if column else "" for column in columns
        )
        if rows:
            print(f"{size_class:8}" + "".join(f"{mean:>15}" for mean in means))
    winners = [r["winner"] for r in results.values() if r["winner"]]
    counts = Counter(source for w in winners for source in set(map(source_of, w["origins"])))
    print(f"{'winners':8}" + "".join(f"{counts[source]:15}" for source in sources))


def main() -> None:
    args = parse_arguments()
    tuner = Tuner(args)
    if args.build_only:
        progress = Progress(len(tuner.targets) * len(args.ops))
        for target, op in product(tuner.targets, args.ops):
            if contest := tuner.contest(target, op, tuner.journal(target, "")):
                contest.build_all(tuner.steps(target))
            progress.advance(1, f"{target} {op}")
        return
    hardware = tuner.hardware()
    progress = Progress(len(hardware) * len(args.ops), tuner.deadline)
    finished = [tuner.tune(target, *found, progress) for target, found in hardware.items()]
    if not all(finished):
        print(
            "The time ran out. What was measured is saved, and the same command goes on from here."
        )
        return
    for target in hardware:
        if (journal := args.work / target / "journal.json").exists():
            journal.replace(journal.with_name("measurements.json"))


if __name__ == "__main__":
    try:
        main()
    except (HarnessError, StepError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. No tuning file is damaged, and the same command goes on from here.")
