"""The tuning file: its format, and the build step that checks it and passes its winners on."""

import argparse
import hashlib
import json
import re
import subprocess
import sys
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import Any

FORMAT = "sluice-tuning"
VERSION = 1
MAX_FILE_BYTES = 1 << 20
DEVICES = ("cuda", "opencl")
TYPES = ("f32", "f16", "bf16")
# Each generator that is tuned, and the operation of the benchmark that runs it.
OPS = {
    "silu": "silu",
    "swish": "swish",
    "swiglu": "swiglu",
    "general_swiglu": "swiglu_gpt_oss",
    "silu_backward": "silu_backward",
    "swish_backward": "swish_backward",
    "swiglu_backward": "swiglu_backward",
    "general_swiglu_backward": "swiglu_gpt_oss_backward",
}


class TuningError(Exception):
    pass


@dataclass(frozen=True, order=True)
class Schedule:
    """As in schedule.h."""

    vector: int
    unroll: int = 1
    prefetch: int = 0
    stream: int = 0
    block: int = 0
    fission: int = 0

    @staticmethod
    def parse(text: str) -> "Schedule":
        return Schedule(**{name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", text)})

    def __str__(self) -> str:
        usual = asdict(Schedule(0))
        return " ".join(
            f"{name}={value}" for name, value in asdict(self).items() if value != usual[name]
        )

    def numbers(self) -> str:
        return " ".join(map(str, astuple(self)))


@dataclass
class Winner:
    schedule: str
    source: str  # search, or an autoscheduler
    speedup: float  # over the untuned schedule, on sizes that the search did not use


@dataclass
class Tuning:
    target: str
    hardware: str
    halide: str
    fingerprints: dict[str, str] = field(default_factory=dict)  # of each op that was tuned
    streaming_threshold: int = 0  # bytes; 0 where it was not tuned
    winners: dict[str, Winner] = field(default_factory=dict)  # by op/type/class

    def checksum(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:16]


def write_whole(path: Path, text: str) -> None:
    """An interruption leaves the old file as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def save(tuning: Tuning, path: Path) -> None:
    document = {
        "format": FORMAT,
        "version": VERSION,
        **asdict(tuning),
        "checksum": tuning.checksum(),
    }
    # A line for each winner.
    text = re.sub(r"\n {6}|\n {4}(?=})", " ", json.dumps(document, indent=2))
    write_whole(path, text + "\n")


def parse(data: bytes) -> Tuning:
    try:
        document: Any = json.loads(data)
        if document.pop("format") != FORMAT:
            raise TuningError("it is not a tuning file")
        if (version := document.pop("version")) != VERSION:
            raise TuningError(f"it has format version {version}, and this Sluice reads {VERSION}")
        checksum = document.pop("checksum")
        winners = {key: Winner(**winner) for key, winner in document.pop("winners").items()}
        tuning = Tuning(**document, winners=winners)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise TuningError(f"it is damaged ({type(error).__name__}: {error})") from error
    if checksum != tuning.checksum():
        raise TuningError("it is damaged or was edited: its checksum does not match")
    return tuning


def load(path: Path) -> Tuning:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TuningError(f"it is over the limit of {MAX_FILE_BYTES} bytes")
    return parse(path.read_bytes())


def identify(generator: Path) -> tuple[str, dict[str, str]]:
    """The version of Halide, and each op's fingerprint."""
    halide, *hashes = subprocess.check_output([generator, "fingerprints", *OPS], text=True).split()
    return halide, dict(zip(OPS, hashes, strict=True))


def differences(tuning: Tuning, halide: str, fingerprints: dict[str, str]) -> list[str]:
    """How the code that was measured differs from today's. No schedule can change a result."""
    found = [f"Halide {tuning.halide}, not {halide}"] if tuning.halide != halide else []
    if changed := [op for op, old in tuning.fingerprints.items() if fingerprints.get(op) != old]:
        found.append(f"other mathematics for {', '.join(changed)}")
    return found


def winners_text(tuning: Tuning) -> str:
    lines = [f"{key} {Schedule.parse(w.schedule).numbers()}" for key, w in tuning.winners.items()]
    return "\n".join([str(tuning.streaming_threshold), *lines]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", type=Path)
    parser.add_argument("out", type=Path, help="TARGET.winners, for the generator")
    parser.add_argument("file", type=Path, nargs="?", help="without one, nothing is tuned")
    args = parser.parse_args()
    target = args.out.stem
    text = "0\n"
    if args.file:
        try:
            tuning = load(args.file)
            if tuning.target != target:
                raise TuningError(f"it is for the target {tuning.target}")
        except TuningError as error:
            sys.exit(
                f"{args.file} is refused: {error}.\nRenew it on its hardware with "
                f'`make tune ARGS="--targets {target}"`, or delete it to build {target} untuned.'
            )
        if found := differences(tuning, *identify(args.generator)):
            print(f"{args.file} is applied, but was measured on other code: {'; '.join(found)}.")
        text = winners_text(tuning)
    # Left alone if it is the same, so that nothing is generated again.
    if not args.out.exists() or args.out.read_text() != text:
        write_whole(args.out, text)


if __name__ == "__main__":
    main()
