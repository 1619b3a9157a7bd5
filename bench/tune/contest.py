"""Checks one op's candidates and races them. The untuned schedule stays unless it clearly loses."""

import json
import os
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from candidates import TIMEOUT_SECONDS, UNTUNED, Candidates, sizes_on
from harness import HarnessError, measure, output_of
from results import Cell, Measurement
from tuning import OPS, Schedule, Winner, write_whole

SEARCH_ROUNDS, CONFIRMING_ROUNDS = 5, 11
SECONDS_PER_TIMING = 0.002
# To win, a schedule must be this much faster over the confirming sizes, be ahead in this share of
# the rounds, and lose no more than noise at any size.
MARGIN, CONSISTENCY, NOISE = 1.02, 0.8, 0.99
CLEAR_GAIN = 1.04
THRESHOLDS = [mebibytes << 20 for mebibytes in (2, 4, 8, 16, 32, 64, 128)]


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
    probe: Path
    target: str
    op: str
    folder: Path
    candidates: Candidates
    journal: Journal

    def command(self, verb: str) -> list[str | Path]:
        return [self.probe, str(TIMEOUT_SECONDS), verb, self.target, self.op]

    def spec(self, text: str) -> str:
        path = (self.folder / self.candidates.files[text]).resolve()
        return f"{Schedule.parse(text).numbers()} {path}"

    def breach(self, text: str) -> str | None:
        try:
            output_of([*self.command("check"), OPS[self.op], self.spec(text)])
        except HarnessError as error:
            return str(error)
        return None

    def failures(self) -> dict[str, str]:
        """Why each candidate that cannot compete is out."""

        def check_all() -> dict[str, str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                causes = zip(
                    self.candidates.files, pool.map(self.breach, self.candidates.files), strict=True
                )
                return self.candidates.failures | {text: cause for text, cause in causes if cause}

        return dict(self.journal.once(f"{self.op} failures", check_all))

    def race(self, texts: list[str], cells: list[Cell], rounds: int) -> list[Measurement]:
        """The implementations are named by their places in `texts`."""
        command = [*self.command("time"), *map(self.spec, texts), "--"]
        return measure(command, self.target, cells, rounds, SECONDS_PER_TIMING)[1]

    def run(self, type_: str, size_class: str, forced: str | None) -> dict[str, Any]:
        """Each source's best speed-up in the search, and the winner if there is one."""
        out = self.failures()
        proposed = self.candidates.proposed[f"{type_}/{size_class}"]
        sources = {
            name: left
            for name, texts in proposed.items()
            if (left := [t for t in texts if t not in out])
        }
        if UNTUNED not in sources:
            raise HarnessError(f"the untuned {self.op} failed: {out[proposed[UNTUNED][0]]}")
        if forced and forced not in sources:
            raise HarnessError(
                f"{forced} has no candidate for {self.op}; the sources are {', '.join(sources)}"
            )
        texts = sorted({text for found in sources.values() for text in found})
        first, *others = (
            Cell(OPS[self.op], type_, 1, size) for size in sizes_on(self.target)[size_class]
        )
        (search,) = self.race(texts, [first], SEARCH_ROUNDS)
        untuned = max(sources[UNTUNED], key=lambda text: search.rate(str(texts.index(text))))
        speedups = {
            text: search.speedup(str(texts.index(untuned)), str(i)) for i, text in enumerate(texts)
        }
        result: dict[str, Any] = {
            "sources": {name: max(speedups[t] for t in found) for name, found in sources.items()}
        }

        ranked = sorted(
            sources[forced] if forced else texts, key=speedups.__getitem__, reverse=True
        )
        finalists = (
            ranked[:1] if forced else [text for text in ranked[:3] if speedups[text] >= MARGIN]
        )
        confirming = (
            self.race([untuned, *finalists], others, CONFIRMING_ROUNDS) if finalists else []
        )
        winners = []
        for place, text in enumerate(finalists, 1):
            ratios = [m.ratios("0", str(place)) for m in confirming]
            if forced or is_confirmed(ratios):
                source = forced or " and ".join(
                    name for name, found in sources.items() if text in found
                )
                gain = statistics.geometric_mean(map(statistics.median, ratios))
                winners.append(Winner(text, source, round(gain, 3)))
        if winners:
            result["winner"] = vars(max(winners, key=lambda winner: winner.speedup))
        return result

    def streaming_gains(self, type_: str, winners: dict[str, Winner]) -> list[float]:
        """At each of THRESHOLDS, for a caller that reads the result straight back."""
        texts = []
        for key in (f"{type_}/medium", f"{type_}/large"):
            winner = winners.get(f"{self.op}/{key}")
            texts.append(winner.schedule if winner else self.candidates.proposed[key][UNTUNED][0])
        size = 4 if type_ == "f32" else 2
        cells = [Cell(OPS[self.op], type_, 1, bytes_ // size, "read_back") for bytes_ in THRESHOLDS]
        return [m.speedup("0", "1") for m in self.race(texts, cells, CONFIRMING_ROUNDS)]
