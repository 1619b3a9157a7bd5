"""Sweep results: their file format, and the ratios drawn from them."""

import json
import math
import statistics
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FORMAT = "sluice-sweep"
VERSION = 1
MAX_FILE_BYTES = 64 << 20
SLUICE = "sluice"
DENSE = "sluice_dense"  # the same op and size, as one row of normal values
HEADLINE_OPS = ("silu", "swish", "swiglu", "silu_backward", "swiglu_backward")
TYPES = ("f32", "f16", "bf16")
STANDARD_SHAPES = [(1, 2048), (1, 14336), (32, 14336), (2048, 14336)]
STANDARD_CELL_COUNT = len(HEADLINE_OPS) * len(TYPES) * len(STANDARD_SHAPES)
# The reason for a gap, as files hold it, and the rule of bench/wrong_result.h in words.
WRONG = "it gave wrong results"
WRONG_RULE = (
    "A result is wrong if it is off by more than 4 ULP and by more than a tenth of "
    "max(1, |exact|); a quantised one, by more than 4 codes."
)


class ResultsError(Exception):
    pass


@dataclass(frozen=True, order=True)
class Cell:
    op: str
    type: str
    rows: int
    cols: int
    layout: str = "dense"
    values: str = "normal"
    threads: int = 1

    def __str__(self) -> str:
        shape = f"{self.rows}x{self.cols}"
        return f"{self.op}/{self.type}/{shape}/{self.layout}/{self.values}/{self.threads}"

    @property
    def elements(self) -> int:
        return self.rows * self.cols

    @property
    def is_plain(self) -> bool:
        return (self.layout, self.values) == ("dense", "normal")

    @property
    def is_main(self) -> bool:
        return self.is_plain and self.op in HEADLINE_OPS and self.type in TYPES

    @property
    def is_standard(self) -> bool:
        return self.is_main and (self.rows, self.cols) in STANDARD_SHAPES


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
        return self.cell.elements / statistics.median(self.nanoseconds[name])

    def ratios(self, over: str, of: str = SLUICE) -> list[float]:
        """The speed-up in each round, which cancels the machine's drift."""
        rounds = zip(self.nanoseconds[over], self.nanoseconds[of], strict=True)
        return [theirs / ours for theirs, ours in rounds]

    def speedup(self, over: str, of: str = SLUICE) -> float:
        return statistics.median(self.ratios(over, of))

    def fastest_peer(self) -> str | None:
        return min(filter(is_peer, self.nanoseconds), key=self.speedup, default=None)

    def lead(self) -> float | None:
        """The speed-up over the fastest peer."""
        peer = self.fastest_peer()
        return self.speedup(peer) if peer else None

    def summary(self) -> str:
        """The cell, Gelem/s, the time over that of dense tensors, and the lead."""
        cost = f"{self.speedup(SLUICE, of=DENSE):.2f}" if DENSE in self.nanoseconds else ""
        peer = self.fastest_peer()
        lead = f"{self.speedup(peer):5.2f}x {peer}" if peer else ""
        return f"{self.cell!s:64}{self.rate(SLUICE):7.2f}{cost:>12}  {lead}"


@dataclass
class Run:
    machine: str
    date: str
    target: str
    implementations: dict[str, str] = field(default_factory=dict)  # version and vector path
    missing: list[str] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)

    def headline(self) -> list[str]:
        """For each thread count, a sentence on the standard cells and one on their other sizes."""
        leads: dict[tuple[int, bool], list[float]] = {}
        for m in self.measurements:
            if m.cell.is_main and (lead := m.lead()):
                leads.setdefault((m.cell.threads, not m.cell.is_standard), []).append(lead)
        sentences = []
        for (threads, other_sizes), found in sorted(leads.items()):
            part = "" if len(found) == STANDARD_CELL_COUNT else f"{len(found)} of "
            standard = f"{part}the {STANDARD_CELL_COUNT} standard cells"
            cells = f"{counted(len(found), 'cell')} of other sizes" if other_sizes else standard
            sentences.append(
                f"{statistics.geometric_mean(found):.2f}x the fastest peer over {cells} "
                f"on {counted(threads, 'thread')}; the least is {min(found):.2f}x."
            )
        return sentences

    def exclusions(self) -> list[str]:
        """A sentence for each peer that gave wrong results, and then the rule."""
        wrong = Counter(
            name for m in self.measurements for name, why in m.skipped.items() if why == WRONG
        )
        sentences = [
            f"{name} is not counted in {counted(cells, 'cell')}, where {WRONG}."
            for name, cells in sorted(wrong.items())
        ]
        return [*sentences, WRONG_RULE] if sentences else []


def least_leads(runs: list[Run], count: int) -> list[tuple[Run, Measurement]]:
    """The cells that are closest to a peer, or furthest behind one."""
    compared = [(run, m) for run in runs for m in run.measurements if m.lead()]
    return sorted(compared, key=lambda pair: pair[1].lead() or 0)[:count]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def save(runs: list[Run], path: Path) -> None:
    document = {"format": FORMAT, "version": VERSION, "runs": [asdict(run) for run in runs]}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(json.dumps(document) + "\n")
    partial.replace(path)


def checked(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{value!r:.40} is not of type {kind.__name__}")
    return value


def texts(fields: Any) -> dict[str, str]:
    return {name: checked(text, str) for name, text in fields.items()}


def parse_measurement(fields: Any) -> Measurement:
    cell = Cell(**fields["cell"])
    for name, kind in Cell.__annotations__.items():
        checked(getattr(cell, name), kind)
    times = {name: list(map(float, rounds)) for name, rounds in fields["nanoseconds"].items()}
    numbers = [
        cell.rows,
        cell.cols,
        cell.threads,
        *(t for rounds in times.values() for t in rounds),
    ]
    if not all(1e-3 < number < 1e18 for number in numbers):
        raise ValueError(f"{cell} has a size or a time that is out of range")
    if {len(rounds) for rounds in times.values()} != {len(times[SLUICE]) or math.inf}:
        raise ValueError(f"{cell} lacks some rounds")
    errors = {name: float(ulp) for name, ulp in fields["ulp"].items()}
    return Measurement(cell, times, errors, texts(fields["skipped"]))


def parse(data: bytes) -> list[Run]:
    try:
        document = json.loads(data)
        if document["format"] != FORMAT:
            raise ResultsError("it is not a sweep")
        if document["version"] != VERSION:
            raise ResultsError(
                f"it has format version {document['version']}, and this Sluice reads {VERSION}"
            )
        return [
            Run(
                checked(run["machine"], str),
                checked(run["date"], str),
                checked(run["target"], str),
                texts(run["implementations"]),
                [checked(name, str) for name in run["missing"]],
                [parse_measurement(fields) for fields in run["measurements"]],
            )
            for run in document["runs"]
        ]
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ResultsError(f"it is damaged ({type(error).__name__}: {error})") from error


def load(path: Path) -> list[Run]:
    """Exits with the cause if the file cannot be read."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ResultsError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        return parse(path.read_bytes())
    except (OSError, ResultsError) as error:
        raise SystemExit(f"{path} is refused: {error}") from error
