"""Puts what was measured into this machine's tuning file, and leaves every other file alone."""

import contextlib
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tuning import DEVICES, CpuModel, Tuning, TuningError, files_of, load, save

Namer = Callable[[CpuModel], str]  # gives one name to CPUs that are alike


def is_alike(old: Tuning, new: Tuning, name_of: Namer) -> bool:
    if old.target != new.target:
        return False
    if new.target in DEVICES:
        return old.hardware == new.hardware
    return name_of(old.cpu) == name_of(new.cpu)


def file_for(measured: Tuning, folder: Path, name_of: Namer) -> tuple[Path, Tuning | None]:
    """The file that the library would pick on this machine, with its content, or else a new one."""
    target = measured.target
    for path in files_of(target, folder.glob("*.json")):
        with contextlib.suppress(TuningError):
            if is_alike(old := load(path), measured, name_of):
                return path, old
    stem = target if target in DEVICES else f"{target}-{name_of(measured.cpu)}"
    return folder / f"{stem}.json", None


def merged(old: Tuning, measured: Tuning, raced: set[str]) -> Tuning:
    """Winners that were not raced again stay, and so does the record of the code they ran on."""
    kept = {key: winner for key, winner in old.winners.items() if key not in raced}
    ops_kept = {key.split("/")[0] for key in kept}
    older = {op: known for op, known in old.fingerprints.items() if op in ops_kept}
    return replace(
        measured,
        halide=old.halide if kept else measured.halide,
        fingerprints=measured.fingerprints | older,
        streaming_threshold=measured.streaming_threshold or old.streaming_threshold,
        winners=kept | measured.winners,
    )


def record(measured: Tuning, raced: set[str], folder: Path, name_of: Namer) -> Path:
    """`raced` has every op/type/class that was measured, with or without a winner."""
    path, old = file_for(measured, folder, name_of)
    if old is None and path.exists():
        kept = shutil.copy(path, f"{path}.previous")
        print(f"{path} was damaged or for other hardware, and is kept as {kept}")
    tuning = merged(old, measured, raced) if old else measured
    save(replace(tuning, winners=dict(sorted(tuning.winners.items()))), path)
    return path
