"""Gathers one op's candidates, and compiles each once. A candidate is written "TYPE SCHEDULE"."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

import proposals
from proposals import SEARCH, joined, source_of
from tuning import DEVICES, identify, write_whole

from compiler import CANDIDATE_SECONDS, Compiler, StepError, failures_of, in_brief

MANIFEST = "manifest.json"
CORES = len(os.sched_getaffinity(0))

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(step: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(step, items))


def last_changed(compiler: Compiler) -> float:
    """The time when anything that makes candidates did."""
    tools = (compiler.generator, compiler.finish.split(";")[-1], proposals.__file__)
    return max(Path(tool).stat().st_mtime for tool in tools)


@dataclass
class Candidates:
    """Those of one op on one target. A bundle carries these, and the files that they name."""

    tools_changed: float
    halide: str
    fingerprint: str
    untuned_threshold: int
    untuned: dict[str, str]  # by type/class
    shapes: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # each type's origins
    entries: dict[str, str] = field(default_factory=dict)  # for the probe, of those that compiled
    failures: dict[str, str] = field(default_factory=dict)  # of candidates and autoscheduler runs

    @staticmethod
    def load(folder: Path) -> "Candidates | None":
        path = folder / MANIFEST
        return Candidates(**json.loads(path.read_text())) if path.exists() else None

    def save(self, folder: Path) -> None:
        write_whole(folder / MANIFEST, json.dumps(asdict(self), indent=1))

    def refined(self, type_: str, size_class: str, shape: str) -> dict[str, str]:
        """The shape and each refinement of it, with the words that were added."""
        untuned = self.untuned[f"{type_}/{size_class}"]
        added = proposals.refinements(shape, type_, size_class, untuned)
        overlap = proposals.overlap_of(shape)
        return {joined(shape, words): joined(overlap, words) for words in ("", *added)}


@dataclass
class Builder:
    """Makes the candidates of one op. It needs Halide, which a bundle lacks."""

    compiler: Compiler
    plugins: str
    target: str
    op: str
    folder: Path

    def open(self) -> Candidates:
        """Those of an earlier run, unless what made them has changed since."""
        changed = last_changed(self.compiler)
        known = Candidates.load(self.folder)
        if known and known.tools_changed == changed:
            return known
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        halide, fingerprints = identify(self.compiler.generator, [self.op])
        threshold, *lines = self.compiler.generate("untuned", self.op, self.target).splitlines()
        rows = (line.split(maxsplit=2) for line in lines)
        untuned = {f"{type_}/{size_class}": joined(text) for type_, size_class, text in rows}
        return Candidates(changed, halide, fingerprints[self.op], int(threshold), untuned)

    def propose(self, made: Candidates, types: list[str]) -> None:
        on_gpu = self.target in DEVICES
        origins = proposals.GPU_AUTOSCHEDULERS if on_gpu else proposals.CPU_AUTOSCHEDULERS

        def autoschedule(run: tuple[str, str]) -> str | None:
            type_, origin = run
            plugin = f"{self.plugins}/libautoschedule_{origin.split()[0].lower()}.so"
            arguments = (self.op, self.target, type_, plugin, *origin.split())
            try:
                return self.compiler.generate("autoschedule", *arguments, seconds=CANDIDATE_SECONDS)
            except StepError as error:
                made.failures[" ".join(run)] = in_brief(error)
                return None

        types = [type_ for type_ in types if type_ not in made.shapes]
        for type_ in types:
            shapes = proposals.searched(made.untuned[f"{type_}/small"])
            made.shapes[type_] = {joined(shape): [SEARCH] for shape in shapes}
        runs = [(type_, origin) for type_ in types for origin in origins]
        with (self.folder / "autoscheduled.txt").open("a") as log:
            for (type_, origin), output in zip(runs, in_parallel(autoschedule, runs), strict=True):
                if output:
                    log.write(f"// {type_} {origin}\n// {output}\n")
                    shape = joined(output.splitlines()[0])
                    known = made.shapes[type_].setdefault(shape, [])
                    if source_of(origin) not in map(source_of, known):
                        known.append(origin)
        for type_ in types:
            for shape, known in list(made.shapes[type_].items()):
                made.shapes[type_] |= dict.fromkeys(proposals.overlapped(shape), known)

    def build(self, made: Candidates, wanted: Iterable[str]) -> None:
        def together(some: list[str]) -> None:
            stem = self.folder / hashlib.sha256("\n".join(some).encode()).hexdigest()[:12]
            entries = self.compiler.loadable(self.op, self.target, stem, some)
            made.entries.update(zip(some, entries, strict=True))

        missing = sorted({*wanted} - {*made.entries, *made.failures})
        # Starting Halide and LLVM takes longer than a kernel does. But a device would load all of a
        # file for each candidate in it.
        count = len(missing) if self.target in DEVICES else CORES
        batches = [missing[first::count] for first in range(count)]
        for failures in in_parallel(lambda batch: failures_of(batch, together), batches):
            made.failures |= failures
        made.save(self.folder)
