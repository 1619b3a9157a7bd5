"""The tuning file: its format, and the build step that checks it and passes its winners on."""

import argparse
import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FORMAT = "sluice-tuning"
VERSION = 2
# A weight changes little in a CPU's loop, so these ops lend their winners to their weighted forms.
WITH_WEIGHTS = re.compile(r"(general_)?swiglu/(f32|f16|bf16)/")
MAX_FILE_BYTES = 1 << 20
DEVICES = ("cuda", "opencl")


class TuningError(Exception):
    pass


@dataclass(frozen=True)
class CpuModel:
    """As in runtime/kernel.h. Both are 0 for a GPU."""

    family: int = 0
    model: int = 0


@dataclass
class Winner:
    schedule: str  # words of name=value, which only schedule.cpp interprets
    origins: list[str]  # all that proposed its loops: the search, or autoschedulers with settings
    refinement: str  # the words that the second round added
    speedup: float  # over the untuned schedule, on sizes that the race did not use


@dataclass
class Tuning:
    target: str
    cpu: CpuModel
    hardware: str
    halide: str
    fingerprints: dict[str, str] = field(default_factory=dict)  # of each op that was tuned
    streaming_threshold: int = 0  # bytes; 0 where it was not tuned
    winners: dict[str, Winner] = field(default_factory=dict)  # by op/type/class


def checksum_of(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:16]


def write_whole(path: Path, text: str) -> None:
    """An interruption leaves the old file as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def save(tuning: Tuning, path: Path) -> None:
    fields = asdict(tuning)
    document = {"format": FORMAT, "version": VERSION, **fields, "checksum": checksum_of(fields)}
    # A line for each winner.
    text = re.sub(r"\n {6,}|\n {4}(?=})", " ", json.dumps(document, indent=2))
    write_whole(path, text + "\n")


def with_stages(schedule: str) -> str:
    """Version 1 had one stage, whose tile it called fission."""
    return re.sub(r"(vector=(\d+).*)fission=(\d+)", r"\1exponential=\2x1@\3", schedule)


def migrate_version_1(fields: dict[str, Any]) -> None:
    """It named the CPU only in words, and had neither settings nor a second round."""
    numbers = re.search(
        r"\((?:cpu family (\d+), model (\d+)|CPU implementer (0x\w+), CPU part (0x\w+))",
        fields["hardware"],
    )
    found = [int(number, 0) for number in numbers.groups() if number] if numbers else []
    fields["cpu"] = asdict(CpuModel(*found))
    for winner in fields["winners"].values():
        winner.update(origins=winner.pop("source").split(" and "), refinement="")
        winner["schedule"] = with_stages(winner["schedule"])


def parse(data: bytes) -> Tuning:
    try:
        fields: Any = json.loads(data)
        if fields.pop("format") != FORMAT:
            raise TuningError("it is not a tuning file")
        if (version := fields.pop("version")) not in (1, VERSION):
            raise TuningError(
                f"it has format version {version}, and this Sluice reads 1 to {VERSION}"
            )
        if fields.pop("checksum") != checksum_of(fields):
            raise TuningError("it is damaged or was edited: its checksum does not match")
        if version == 1:
            migrate_version_1(fields)
        winners = {key: Winner(**winner) for key, winner in fields.pop("winners").items()}
        return Tuning(cpu=CpuModel(**fields.pop("cpu")), **fields, winners=winners)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise TuningError(f"it is damaged ({type(error).__name__}: {error})") from error


def load(path: Path) -> Tuning:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TuningError(f"it is over the limit of {MAX_FILE_BYTES} bytes")
    return parse(path.read_bytes())


def files_of(target: str, files: Iterable[Path]) -> list[Path]:
    """TARGET.json and then, for a CPU, each TARGET-NAME.json: the order that the library tries."""
    name = re.escape(target) + ("" if target in DEVICES else "(-.+)?") + r"\.json"
    return sorted((file for file in files if re.fullmatch(name, file.name)), key=lambda f: f.stem)


def identify(generator: str | Path, ops: Iterable[str]) -> tuple[str, dict[str, str]]:
    """The version of Halide, and the fingerprint of each of these ops that exists."""
    output = subprocess.check_output([generator, "fingerprints", *ops], text=True)
    halide, *lines = output.splitlines()
    return halide, dict(line.split() for line in lines)


def differences(tuning: Tuning, halide: str, fingerprints: dict[str, str]) -> list[str]:
    """How the code that was measured differs from today's. No schedule can change a result."""
    found = [f"Halide {tuning.halide}, not {halide}"] if tuning.halide != halide else []
    old = tuning.fingerprints
    if changed := [op for op in old if fingerprints.get(op, old[op]) != old[op]]:
        found.append(f"other mathematics for {', '.join(changed)}")
    if gone := [op for op in old if op not in fingerprints]:
        found.append(f"with {', '.join(gone)}, which this Sluice lacks")
    return found


def winners_text(target: str, tunings: dict[str, Tuning]) -> str:
    """For read_tunings() in schedule.cpp. `tunings` is by the stem of each file, in order."""
    lines = [] if target in tunings else [f"tuning {target}-untuned 0 0 0"]
    for stem, tuning in tunings.items():
        name = f"{target}-default" if stem == target else re.sub(r"[^A-Za-z\d.-]", "_", stem)
        cpu = tuning.cpu
        lines.append(f"tuning {name} {cpu.family} {cpu.model} {tuning.streaming_threshold}")
        winners = [f"{key} {winner.schedule}" for key, winner in tuning.winners.items()]
        lines += winners
        if target not in DEVICES:
            lines += [f"weighted_{line}" for line in winners if WITH_WEIGHTS.match(line)]
    return "".join(f"{line}\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", type=Path)
    parser.add_argument("out", type=Path, help="TARGET.winners, for the generator")
    parser.add_argument("files", type=Path, nargs="*", help="without any, nothing is tuned")
    args = parser.parse_args()
    target = args.out.stem
    tunings = {}
    for file in files_of(target, args.files):
        try:
            tuning = load(file)
        except TuningError as error:
            sys.exit(
                f"{file} is refused: {error}.\nRestore it or delete it. On its hardware, "
                f'`make tune ARGS="--targets {target}"` then makes a new one.'
            )
        if tuning.target != target:
            # One Halide target string can begin with another.
            if not files_of(tuning.target, [file]):
                print(f"{file} is not applied: it is for the target {tuning.target}.")
            continue
        if found := differences(tuning, *identify(args.generator, tuning.fingerprints)):
            print(f"{file} is applied, but was measured on other code: {'; '.join(found)}.")
        tunings[file.stem] = tuning
    text = winners_text(target, tunings)
    # Left alone if it is the same, so that nothing is generated again.
    if not args.out.exists() or args.out.read_text() != text:
        write_whole(args.out, text)


if __name__ == "__main__":
    main()
