"""Runs a program that is built on rounds.cpp, and reads what it measured."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from results import WRONG, Cell, Measurement, is_peer

TARGET_IS_ABSENT = 77


class HarnessError(Exception):
    pass


class TargetAbsentError(HarnessError):
    pass


class Progress:
    """Shows the share that is done and the time left. `total` is in any unit of work."""

    def __init__(self, total: float, deadline: float = float("inf")) -> None:
        self.total, self.done, self.deadline = total, 0.0, deadline
        self.start = self.shown = time.monotonic()

    def advance(self, work: float, label: str) -> None:
        self.done += work
        now = time.monotonic()
        if not sys.stderr.isatty() and now < self.shown + 15:
            return
        self.shown = now
        left = (now - self.start) * (self.total - self.done) / max(self.done, 1e-9)
        minutes, seconds = divmod(round(max(0, min(left, self.deadline - now))), 60)
        line = f"{self.done / self.total:4.0%}, {minutes}:{seconds:02} left  {label}"
        print(f"{line:79.79}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)


def machine_name() -> str:
    info = Path("/proc/cpuinfo").read_text()
    names = ("model name", "cpu family", "model", "CPU implementer", "CPU part")
    found = {
        name: match[1] for name in names if (match := re.search(rf"(?m)^{name}\s*: (.*)", info))
    }
    model = found.pop("model name", platform.machine())
    details = ", ".join(f"{name} {value}" for name, value in found.items())
    return f"{model} ({details}), {os.cpu_count()} cores"


def check_exit(status: int, errors: str) -> None:
    if status != 0:
        kind = TargetAbsentError if status == TARGET_IS_ABSENT else HarnessError
        cause = f"ended by signal {-status}" if status < 0 else f"exit status {status}"
        raise kind(errors.strip() or cause)


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    check_exit(done.returncode, done.stderr)
    return done.stdout


def measure(
    command: Sequence[str | Path],
    target: str,
    cells: Sequence[Cell],
    rounds: int,
    seconds: float,
    environment: Mapping[str, str] | None = None,
    on_cell: Callable[[Cell], None] = lambda _: None,
) -> tuple[dict[str, str], list[Measurement]]:
    """Each implementation's description, and the cells. One timing takes at least `seconds`."""
    measurements = {str(cell): Measurement(cell) for cell in cells}
    waiting = dict(measurements)
    with tempfile.NamedTemporaryFile("r") as out, tempfile.TemporaryFile("w+") as errors:
        options = [f"--benchmark_out={out.name}", f"--benchmark_min_time={seconds}"]
        with subprocess.Popen(
            [*command, *options, target, str(rounds), *measurements],
            env={**os.environ, **(environment or {})},
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process:
            for line in process.stdout or ():
                if begun := waiting.pop("/".join(line.split("/")[:6]), None):
                    on_cell(begun.cell)
        errors.seek(0)
        check_exit(process.returncode, "".join(errors.readlines()[-1:]))
        output = json.load(out)

    for timing in output["benchmarks"]:
        cell, name = timing["name"].removesuffix("/real_time").rsplit("/", 1)
        if timing.get("error_occurred"):
            measurements[cell].skipped[name] = timing["error_message"]
            continue
        if timing.get("wrong"):
            if not is_peer(name):
                raise HarnessError(f"{name} gave wrong results in {cell}")
            measurements[cell].skipped[name] = WRONG
            continue
        measurements[cell].nanoseconds.setdefault(name, []).append(timing["real_time"])
        if "ulp" in timing:
            measurements[cell].ulp[name] = timing["ulp"]
    prefix = "implementation:"
    context = output["context"].items()
    described = {key.removeprefix(prefix): text for key, text in context if key.startswith(prefix)}
    return described, list(measurements.values())
