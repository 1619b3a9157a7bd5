"""Checks one op's candidates and races them. The untuned schedule stays unless it clearly loses."""

import json
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from candidates import Builder, Candidates, in_parallel
from harness import HarnessError, measure
from proposals import SEARCH, TYPES, overlap_of, source_of, tile_of
from results import Cell, Measurement
from tuning import DEVICES, Winner, write_whole

from compiler import failures_of, run

# Elements for each size class: the race's, and then those that confirm a winner.
CPU_SIZES = {
    "small": (4096, 768, 3420, 14336),
    "medium": (24 * 11008, 32 * 4864, 64 * 14336),
    "large": (1 << 24, 1200 * 11008, 1500 * 14336),
}
DEVICE_SIZES = {
    "small": (1 << 17, 14336, 32 * 14336),
    "large": (1 << 24, 256 * 11008, 1500 * 14336),
}
RACING_ROUNDS, CONFIRMING_ROUNDS = 7, 11
SECONDS_PER_TIMING = 0.002
REFINED_SHAPES, FINALISTS = 2, 2
# The best autoscheduled shape is refined too, if it has this share of the best shape's speed.
PROMISING = 0.9
# So is the best within each of these tiles, which spread their loads and stores more evenly.
SHORT_TILES = (64, 128)
BEST = "best"
# To win, a schedule must be this much faster over the confirming sizes, be ahead in this share of
# the rounds, and lose no more than noise at any size.
MARGIN, CONSISTENCY, NOISE = 1.02, 0.8, 0.99
CLEAR_GAIN = 1.04
THRESHOLDS = [mebibytes << 20 for mebibytes in (2, 4, 8, 16, 32, 64, 128)]


def sizes_on(target: str) -> dict[str, tuple[int, ...]]:
    return dict(DEVICE_SIZES if target in DEVICES else CPU_SIZES)


def shapes_to_refine(speedups: dict[str, float], origins: dict[str, list[str]]) -> list[str]:
    ranked = sorted(speedups, key=speedups.__getitem__, reverse=True)
    autoscheduled = [shape for shape in ranked if origins[shape] != [SEARCH]][:1]
    close = [shape for shape in autoscheduled if speedups[shape] >= PROMISING * speedups[ranked[0]]]
    short = [next((s for s in ranked if tile_of(s) <= most), ranked[0]) for most in SHORT_TILES]
    return list(dict.fromkeys(ranked[:REFINED_SHAPES] + close + short))


class Journal:
    """Remembers each finished step on disk, so that an interrupted run resumes."""

    def __init__(self, path: Path, identity: str) -> None:
        self.path = path
        self.steps: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
        if self.steps.get("identity") != identity:
            self.steps = {"identity": identity}

    def once(self, key: str, step: Callable[[], Any]) -> Any:
        if key not in self.steps:
            self.steps[key] = step()
            write_whole(self.path, json.dumps(self.steps, indent=1))
        return self.steps[key]


def is_confirmed(ratios_by_size: list[list[float]]) -> bool:
    medians = [statistics.median(ratios) for ratios in ratios_by_size]
    ahead = statistics.mean(ratio > 1 for ratios in ratios_by_size for ratio in ratios)
    return (
        statistics.geometric_mean(medians) >= MARGIN
        and ahead >= CONSISTENCY
        and min(medians) >= NOISE
    )


def chosen_threshold(untuned: int, streaming_gain: dict[int, float]) -> int:
    """Moves from the untuned threshold only as far as each size clearly asks."""
    index = THRESHOLDS.index(untuned)
    while index + 1 < len(THRESHOLDS) and streaming_gain[THRESHOLDS[index]] < 1 / CLEAR_GAIN:
        index += 1
    while index > 0 and streaming_gain[THRESHOLDS[index - 1]] > CLEAR_GAIN:
        index -= 1
    return THRESHOLDS[index]


@dataclass
class Contest:
    """The first round races loop shapes, and the second the refinements of the best of them."""

    probe: Path
    target: str
    op: str
    folder: Path
    candidates: Candidates
    builder: Builder | None
    journal: Journal
    forced: str | None  # the source whose best candidate wins regardless
    admitted: set[str] = field(default_factory=set)

    def untuned(self, type_: str, size_class: str) -> str:
        return self.candidates.untuned[f"{type_}/{size_class}"]

    def command(self, verb: str, type_: str, *arguments: str) -> list[str | Path]:
        return [self.probe, verb, self.target, self.op, type_, *arguments]

    def entry(self, candidate: str) -> str:
        description, file = self.candidates.entries[candidate].rsplit(" ", 1)
        return f"{description} {(self.folder / file).resolve()}"

    def admit(self, schedules: Iterable[tuple[str, str]]) -> None:
        """Builds these, each with its type, and admits those that keep the contract."""
        by_type: dict[str, set[str]] = {}
        for type_, schedule in schedules:
            by_type.setdefault(type_, set()).add(f"{type_} {schedule}")
        if self.builder:
            self.builder.build(self.candidates, set().union(*by_type.values()))

        def check(type_: str) -> dict[str, str]:
            untuned = self.entry(f"{type_} {self.untuned(type_, 'small')}")
            command = self.command("check", type_, untuned)
            new = sorted(by_type[type_].intersection(self.candidates.entries) - self.admitted)
            failures = failures_of(new, lambda some: run([*command, *map(self.entry, some)]))
            self.admitted.update(candidate for candidate in new if candidate not in failures)
            return failures

        for failures in in_parallel(check, by_type):
            self.candidates.failures |= failures

    def time(self, schedules: list[str], cells: list[Cell], rounds: int) -> list[Measurement]:
        """The implementations are named by their places in `schedules`."""
        type_ = cells[0].type
        entries = (self.entry(f"{type_} {schedule}") for schedule in schedules)
        command = self.command("time", type_, *entries, "--")
        return measure(command, self.target, cells, rounds, SECONDS_PER_TIMING)[1]

    def cells(self, type_: str, size_class: str) -> list[Cell]:
        return [Cell(self.op, type_, 1, size) for size in sizes_on(self.target)[size_class]]

    def race(self, type_: str, size_class: str, schedules: Iterable[str]) -> dict[str, float]:
        """The speed-up of each admitted one over the untuned schedule."""
        untuned = self.untuned(type_, size_class)
        if f"{type_} {untuned}" not in self.admitted:
            cause = self.candidates.failures[f"{type_} {untuned}"]
            raise HarnessError(f"the untuned {self.op} failed: {cause}")
        entered = [schedule for schedule in schedules if f"{type_} {schedule}" in self.admitted]
        runners = list(dict.fromkeys([untuned, *entered]))
        (timed,) = self.time(runners, self.cells(type_, size_class)[:1], RACING_ROUNDS)
        return {schedule: timed.speedup("0", str(runners.index(schedule))) for schedule in entered}

    def ranked_in(self, size_class: str) -> str:
        """Without prefetching and streaming, memory would hide the differences between shapes."""
        return "medium" if size_class == "large" and self.target not in DEVICES else size_class

    def first_round(self, type_: str, size_class: str) -> dict[str, float]:
        size_class = self.ranked_in(size_class)
        speedups: dict[str, float] = self.journal.once(
            f"{self.op}/{type_}/{size_class} shapes",
            lambda: self.race(type_, size_class, self.candidates.shapes[type_]),
        )
        return speedups

    def best_of_each_source(self, type_: str, size_class: str) -> dict[str, tuple[float, str]]:
        """Each source's best unrefined shape in the first round, after its speed-up."""
        best: dict[str, tuple[float, str]] = {}
        for shape, speedup in self.first_round(type_, size_class).items():
            origins = [] if overlap_of(shape) else self.candidates.shapes[type_][shape]
            for source in map(source_of, origins):
                best[source] = max(best.get(source, (0, "")), (speedup, shape))
        return best

    def contenders(self, type_: str, size_class: str) -> dict[str, Winner]:
        """Those of the second round, by schedule."""
        origins = self.candidates.shapes[type_]
        if self.forced:
            best = self.best_of_each_source(type_, size_class)
            if self.forced not in best:
                raise HarnessError(
                    f"{self.forced} has no candidate for {self.op}; the sources are "
                    + ", ".join(best)
                )
            shapes = [best[self.forced][1]]
        else:
            shapes = shapes_to_refine(self.first_round(type_, size_class), origins)
        return {
            schedule: Winner(schedule, origins[shape], added, speedup=1)
            for shape in shapes
            for schedule, added in self.candidates.refined(type_, size_class, shape).items()
        }

    def confirm(self, type_: str, size_class: str, finalists: list[Winner]) -> Winner | None:
        schedules = [self.untuned(type_, size_class), *(one.schedule for one in finalists)]
        timed = self.time(schedules, self.cells(type_, size_class)[1:], CONFIRMING_ROUNDS)
        confirmed = []
        for place, finalist in enumerate(finalists, 1):
            ratios = [measurement.ratios("0", str(place)) for measurement in timed]
            finalist.speedup = round(statistics.geometric_mean(map(statistics.median, ratios)), 3)
            if self.forced or is_confirmed(ratios):
                confirmed.append(finalist)
        return max(confirmed, key=lambda winner: winner.speedup, default=None)

    def second_round(self, type_: str, size_class: str) -> dict[str, Any]:
        """The best speed-up of all and of each source unrefined, and the winner if there is one."""
        contenders = self.contenders(type_, size_class)
        speedups = self.race(type_, size_class, contenders)
        ranked = sorted(speedups, key=speedups.__getitem__, reverse=True)
        finalists = [contenders[one] for one in ranked if self.forced or speedups[one] >= MARGIN]
        winner = self.confirm(type_, size_class, finalists[:FINALISTS]) if finalists else None
        sources = {}
        if self.ranked_in(size_class) == size_class:
            best = self.best_of_each_source(type_, size_class)
            sources = {source: speedup for source, (speedup, _) in best.items()}
        sources[BEST] = max(1, *speedups.values(), *sources.values())
        return {"sources": sources, "winner": winner and asdict(winner)}

    def shapes(self, steps: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """What the first round needs for these types and classes, each after its type."""
        types = sorted({type_ for type_, _ in steps})
        if self.builder:
            self.builder.propose(self.candidates, types)
        if absent := set(types) - set(self.candidates.shapes):
            raise HarnessError(f"this bundle has no {', '.join(absent)} candidates for {self.op}")
        untuned = [(t, self.untuned(t, c)) for t in types for c in sizes_on(self.target)]
        return untuned + [(t, shape) for t in types for shape in self.candidates.shapes[t]]

    def build_all(self, steps: list[tuple[str, str]]) -> None:
        """For a bundle, which cannot know which shapes will be refined."""
        wanted = self.shapes(steps) + [
            (type_, schedule)
            for type_, size_class in steps
            for shape in self.candidates.shapes[type_]
            for schedule in self.candidates.refined(type_, size_class, shape)
        ]
        if self.builder:
            self.builder.build(self.candidates, map(" ".join, wanted))

    def run(self, steps: list[tuple[str, str]]) -> dict[str, Any]:
        """The second round's results for each type and class, by op/type/class."""
        keys = {
            f"{self.op}/{type_}/{size_class}": (type_, size_class) for type_, size_class in steps
        }
        left = [step for key, step in keys.items() if key not in self.journal.steps]
        # Compiling and timing take turns, so that neither disturbs the other.
        self.admit(self.shapes(left))
        self.admit([(t, schedule) for t, c in left for schedule in self.contenders(t, c)])
        return {
            key: self.journal.once(key, partial(self.second_round, *step))
            for key, step in keys.items()
        }

    def streaming_gains(self, type_: str, winners: dict[str, Winner]) -> list[float]:
        """At each of THRESHOLDS, for a caller that reads the result straight back."""
        schedules = []
        for size_class in ("medium", "large"):
            winner = winners.get(f"{self.op}/{type_}/{size_class}")
            schedules.append(winner.schedule if winner else self.untuned(type_, size_class))
        size = TYPES[type_]
        cells = [Cell(self.op, type_, 1, bytes_ // size, "read_back") for bytes_ in THRESHOLDS]
        return [timed.speedup("0", "1") for timed in self.time(schedules, cells, CONFIRMING_ROUNDS)]
