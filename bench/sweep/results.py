"""Sweep results: their file format, and the ratios drawn from them."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

FORMAT = "sluice-sweep"
VERSION = 1
SLUICE = "sluice"


@dataclass(frozen=True, order=True)
class Cell:
    op: str
    type: str
    rows: int
    cols: int
    layout: str = "dense"
    values: str = "normal"

    def __str__(self) -> str:
        return f"{self.op}/{self.type}/{self.rows}x{self.cols}/{self.layout}/{self.values}"


def is_peer(name: str) -> bool:
    return not name.startswith((SLUICE, "floor"))


@dataclass
class Measurement:
    """One cell on one target. Each dictionary is keyed by implementation."""

    cell: Cell
    nanoseconds: dict[str, list[float]] = field(default_factory=dict)  # a time for each round
    ulp: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def rate(self, name: str) -> float:
        """Gelem/s."""
        return self.cell.rows * self.cell.cols / statistics.median(self.nanoseconds[name])

    def speedup(self, over: str) -> float:
        """The median of each round's ratio, which cancels the machine's drift."""
        rounds = zip(self.nanoseconds[over], self.nanoseconds[SLUICE], strict=True)
        return statistics.median(theirs / ours for theirs, ours in rounds)

    def fastest_peer(self, without: str = "") -> str | None:
        peers = [name for name in self.nanoseconds if is_peer(name) and name != without]
        return min(peers, key=self.speedup, default=None)


@dataclass
class Run:
    machine: str
    date: str
    target: str
    implementations: dict[str, str] = field(default_factory=dict)  # version and vector path
    missing: list[str] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)


def save(runs: list[Run], path: Path) -> None:
    document = {"format": FORMAT, "version": VERSION, "runs": [asdict(run) for run in runs]}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(json.dumps(document) + "\n")
    partial.replace(path)
