"""Finds the fastest schedules on this machine, and writes a tuning file for each target."""

import argparse
import hashlib
import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path

from candidates import CPU_SIZES, UNTUNED, Builder, Candidates, load_candidates, sizes_on
from contest import THRESHOLDS, Contest, Journal, chosen_threshold
from harness import HarnessError, Progress, TargetAbsentError, machine_name, output_of
from tuning import DEVICES, OPS, TYPES, Tuning, TuningError, Winner, load, save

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
    parser.add_argument("--ops", type=some_of(OPS), default=list(OPS))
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
    return parser.parse_args()


class Tuner:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.deadline: float = time.monotonic() + 60 * args.minutes
        # A bundle has candidates, and no means to build more.
        build_json = args.work / "build.json"
        self.builder = Builder(build_json) if build_json.exists() else None
        bundled = [folder.name for folder in sorted(args.work.iterdir())]
        self.built = self.builder.build["targets"].split(";") if self.builder else bundled
        if unknown := set(args.targets or ()) - set(self.built):
            raise HarnessError(
                f"{', '.join(unknown)} is not among the targets built: {', '.join(self.built)}"
            )
        self.targets: list[str] = args.targets or [
            t for t in self.built if t not in NOT_BY_DEFAULT or not self.builder
        ]

    def candidates(self, target: str, op: str) -> Candidates | None:
        folder = self.args.work / target / op
        if self.builder is None:
            return load_candidates(folder)
        manifest = folder / "candidates.json"
        is_fresh = manifest.exists() and manifest.stat().st_mtime > self.builder.last_changed()
        return load_candidates(folder) if is_fresh else self.builder.make(target, op, folder)

    def hardware(self) -> dict[str, str]:
        """For each target that this machine runs."""
        found = {}
        for target in self.targets:
            try:
                found[target] = (
                    output_of([self.args.probe, "600", "describe", target]) or machine_name()
                )
            except TargetAbsentError as error:
                print(f"Not tuned: {target}: {error}")
        if not found or (self.args.targets and len(found) < len(self.targets)):
            raise HarnessError("this machine cannot run a target that was to be tuned")
        return found

    def steps(self, target: str) -> list[tuple[str, str]]:
        return [
            (t, c) for t, c in product(self.args.types, self.args.classes) if c in sizes_on(target)
        ]

    def tune(self, target: str, hardware: str, progress: Progress) -> bool:
        """Whether it finished within the budget."""
        identity = [
            hardware,
            hashlib.sha256(self.args.probe.read_bytes()).hexdigest(),
            self.args.force,
        ]
        journal = Journal(self.args.work / target / "journal.json", json.dumps(identity))
        contests, results = {}, {}
        for op, (type_, size_class) in product(self.args.ops, self.steps(target)):
            key = f"{op}/{type_}/{size_class}"
            if key not in journal.steps and time.monotonic() > self.deadline:
                break
            if op not in contests:
                if not (candidates := self.candidates(target, op)):
                    continue
                folder = self.args.work / target / op
                contests[op] = Contest(self.args.probe, target, op, folder, candidates, journal)
            results[key] = journal.once(
                key, partial(contests[op].run, type_, size_class, self.args.force)
            )
            progress.advance(1, f"{target} {key}")
        finished = time.monotonic() <= self.deadline
        if not contests:
            return finished

        path = self.args.out / f"{target}.json"
        tuning = starting_point(
            path, target, hardware, {op: c.candidates for op, c in contests.items()}
        )
        for key, result in results.items():
            tuning.winners.pop(key, None)
            if "winner" in result:
                tuning.winners[key] = Winner(**result["winner"])
        tuning.winners = dict(sorted(tuning.winners.items()))
        if target not in DEVICES and all(f"{op}/{t}/large" in results for op, t in THRESHOLD_CASES):
            gains = [
                journal.once(
                    f"{op}/{t} threshold", partial(contests[op].streaming_gains, t, tuning.winners)
                )
                for op, t in THRESHOLD_CASES
            ]
            tuning.streaming_threshold = chosen_threshold(
                contests["silu"].candidates.untuned_threshold,
                dict(zip(THRESHOLDS, map(min, *gains), strict=True)),
            )
        save(tuning, path)

        print_summary(target, {key: result["sources"] for key, result in results.items()})
        for op, contest in contests.items():
            for what, cause in contest.failures().items():
                print(f"Skipped: {op} {what}: {cause}")
        won = sum("winner" in result for result in results.values())
        print(f"{won} of {len(results)} kernels have a confirmed winner. Wrote {path}")
        return finished


def starting_point(path: Path, target: str, hardware: str, tuned: dict[str, Candidates]) -> Tuning:
    """What still holds of the old file. If any of it does not, the file is kept beside the new."""
    tuning = Tuning(target, hardware, next(iter(tuned.values())).halide)
    fingerprints = {op: candidates.fingerprint for op, candidates in tuned.items()}
    if path.exists():
        try:
            old = load(path)
            if (old.target, old.hardware, old.halide) != (target, hardware, tuning.halide):
                raise TuningError("it is for other hardware or another Halide")
            if stale := {
                op for op, now in fingerprints.items() if old.fingerprints.get(op, now) != now
            }:
                shutil.copy(path, f"{path}.previous")
                old.winners = {
                    key: w for key, w in old.winners.items() if key.split("/")[0] not in stale
                }
            tuning = old
        except TuningError as error:
            kept = shutil.copy(path, f"{path}.previous")
            print(f"Starting {path} afresh, as {error}; it is kept as {kept}")
    tuning.fingerprints |= fingerprints
    return tuning


def print_summary(target: str, speedups: dict[str, dict[str, float]]) -> None:
    names = list({name: None for found in speedups.values() for name in found if name != UNTUNED})
    print(f"\n{target}: each source's best candidate against the untuned schedule, in the search")
    print(f"{'':8}" + "".join(f"{name:>15}" for name in names))
    for size_class in sizes_on(target):
        rows = [found for key, found in speedups.items() if key.endswith(size_class)]
        columns = ([found[name] for found in rows if name in found] for name in names)
        means = (
            f"{statistics.geometric_mean(column):.2f}x" if column else "" for column in columns
        )
        if rows:
            print(f"{size_class:8}" + "".join(f"{mean:>15}" for mean in means))


def main() -> None:
    args = parse_arguments()
    tuner = Tuner(args)
    if args.build_only:
        progress = Progress(len(tuner.targets) * len(args.ops))
        for target, op in product(tuner.targets, args.ops):
            tuner.candidates(target, op)
            progress.advance(1, f"{target} {op}")
        return
    hardware = tuner.hardware()
    progress = Progress(
        sum(len(args.ops) * len(tuner.steps(target)) for target in hardware), tuner.deadline
    )
    finished = [tuner.tune(target, name, progress) for target, name in hardware.items()]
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
    except HarnessError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. No tuning file is damaged, and the same command goes on from here.")
