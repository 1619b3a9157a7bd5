"""Proposes schedules, by a search and by Halide's autoschedulers, and compiles each on its own."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path

from tuning import DEVICES, TYPES, Schedule, identify, write_whole

TIMEOUT_SECONDS = 120
UNTUNED, SEARCH = "untuned", "search"
WIDEST_TILE = FISSION = 256
# Elements for each size class: the search's, and then those that confirm a winner.
CPU_SIZES = {
    "small": (4096, 768, 3420, 14336),
    "medium": (24 * 11008, 32 * 4864, 64 * 14336),
    "large": (1 << 24, 1200 * 11008, 1500 * 14336),
}
DEVICE_SIZES = {
    "small": (1 << 17, 14336, 32 * 14336),
    "large": (1 << 24, 256 * 11008, 1500 * 14336),
}
# Each run: the autoscheduler, and its settings. The runtime, not the kernel, uses a CPU's threads.
CPU_RUNS = [
    ("Adams2019", ["parallelism=1"]),
    *(
        ("Adams2019", ["parallelism=1", "random_dropout=50", f"random_dropout_seed={seed}"])
        for seed in (1, 2, 3)
    ),
    ("Mullapudi2016", ["parallelism=1"]),
    ("Li2018", ["parallelism=1"]),
]
GPU_RUNS = [
    ("Anderson2021", ["parallelism=132"]),
    ("Li2018", ["parallelism=132"]),
    ("Mullapudi2016", ["parallelism=132", "experimental_gpu_schedule=1"]),
]


def sizes_on(target: str) -> dict[str, tuple[int, ...]]:
    return dict(DEVICE_SIZES if target in DEVICES else CPU_SIZES)


@dataclass
class Candidates:
    """Those of one op on one target. A schedule is keyed by its text."""

    halide: str
    fingerprint: str
    untuned_threshold: int
    # By type/class and then source: untuned, search, or an autoscheduler.
    proposed: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # of those that compiled
    failures: dict[str, str] = field(default_factory=dict)  # of schedules and autoscheduler runs

    def propose(self, key: str, source: str, schedule: Schedule) -> None:
        known = self.proposed.setdefault(key, {}).setdefault(source, [])
        if str(schedule) not in known:
            known.append(str(schedule))


def searched(untuned: Schedule, size_class: str) -> list[Schedule]:
    if untuned.block:
        return [
            Schedule(vector, block=block)
            for vector, block in product((2, 4, 8, 16), (64, 128, 256, 512))
        ]
    v = untuned.vector
    in_two_loops = [Schedule(vector, fission=FISSION) for vector in (v // 2, v)]
    if size_class == "small":
        found = [Schedule(vector) for vector in (v // 2, v, 2 * v, 4 * v)]
        found += [Schedule(v, 2), Schedule(2 * v, 2), *in_two_loops]
    else:
        cached = [Schedule(v), Schedule(2 * v), in_two_loops[-1]]
        found = [replace(one, prefetch=ahead) for one, ahead in product(cached, (0, 2048))]
        if size_class == "large" and untuned.stream:
            # Shorter blocks spread the loads and stores more evenly.
            streamed = [*cached, Schedule(v, fission=FISSION // 2)]
            found += [
                replace(one, prefetch=ahead, stream=1)
                for one, ahead in product(streamed, (0, 2048, 8192))
            ]
    return [schedule for schedule in found if schedule.vector * schedule.unroll <= WIDEST_TILE]


def attempt(command: list[str]) -> tuple[str, str | None]:
    """A command's output, and why it failed, crashed or hung if it did."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return "", f"it did not end in {TIMEOUT_SECONDS} seconds"
    cause = " ".join(done.stderr.split())[-300:] or f"exit status {done.returncode}"
    return done.stdout, cause if done.returncode else None


class Builder:
    """Needs Halide, and so runs only where the library is built."""

    def __init__(self, build_json: Path) -> None:
        self.build: dict[str, str] = json.loads(build_json.read_text())
        self.halide, self.fingerprints = identify(Path(self.build["generator"]))

    def last_changed(self) -> float:
        tools = (self.build["generator"], self.build["finish"].split(";")[-1], __file__)
        return max(Path(tool).stat().st_mtime for tool in tools)

    def generate(self, command: str, target: str, op: str, *rest: str) -> list[str]:
        return [self.build["generator"], command, self.build["platform"], op, target, *rest]

    def make(self, target: str, op: str, folder: Path) -> Candidates:
        folder.mkdir(parents=True, exist_ok=True)
        threshold, *lines = subprocess.check_output(
            self.generate("untuned", target, op), text=True
        ).splitlines()
        made = Candidates(self.halide, self.fingerprints[op], int(threshold))
        for line in lines:
            type_, size_class, *numbers = line.split()
            untuned = Schedule(*map(int, numbers))
            made.propose(f"{type_}/{size_class}", UNTUNED, untuned)
            for schedule in searched(untuned, size_class):
                made.propose(f"{type_}/{size_class}", SEARCH, schedule)

        runs = list(product(TYPES, sizes_on(target), GPU_RUNS if target in DEVICES else CPU_RUNS))
        log = []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = pool.map(
                lambda run: self.autoschedule(target, op, run[0], run[1], *run[2]), runs
            )
            for (type_, size_class, (name, settings)), (output, failure) in zip(
                runs, outcomes, strict=True
            ):
                label = " ".join([f"{type_}/{size_class}", name, *settings])
                log.append(f"// {label}\n// {failure or output}\n")
                if failure:
                    made.failures[label] = failure
                else:
                    made.propose(
                        f"{type_}/{size_class}",
                        name,
                        Schedule(*map(int, output.splitlines()[0].split())),
                    )
            (folder / "autoscheduled.txt").write_text("".join(log))

            texts = sorted(
                {text for by in made.proposed.values() for found in by.values() for text in found}
            )
            built = pool.map(lambda text: self.compile(target, op, text, folder), texts)
            for text, (file, failure) in zip(texts, built, strict=True):
                (made.failures if failure else made.files)[text] = failure or file
        write_whole(folder / "candidates.json", json.dumps(asdict(made), indent=1))
        return made

    def autoschedule(
        self, target: str, op: str, type_: str, size_class: str, name: str, settings: list[str]
    ) -> tuple[str, str | None]:
        plugin = f"{self.build['plugins']}/libautoschedule_{name.lower()}.so"
        elements = str(sizes_on(target)[size_class][0])
        return attempt(
            self.generate("autoschedule", target, op, type_, elements, plugin, name, *settings)
        )

    def compile(self, target: str, op: str, text: str, folder: Path) -> tuple[str, str | None]:
        numbers = Schedule.parse(text).numbers()
        stem = str(folder / numbers.replace(" ", "_"))
        finish = [*self.build["finish"].split(";"), stem]
        steps = [self.generate("candidate", target, op, stem, numbers)]
        if target == "cuda":
            steps.append([*finish, "--ptx", self.build["cuda_arch"]])
        elif target != "opencl":
            steps += [finish, [self.build["compiler"], "-shared", f"{stem}.o", "-o", f"{stem}.so"]]
        failure = next((cause for step in steps if (cause := attempt(step)[1])), None)
        for suffix in (".ll", ".bridge.ll", ".s", ".o"):
            Path(stem + suffix).unlink(missing_ok=True)
        return Path(stem).name + {"cuda": ".ptx", "opencl": ".cl"}.get(target, ".so"), failure


def load_candidates(folder: Path) -> Candidates | None:
    path = folder / "candidates.json"
    return Candidates(**json.loads(path.read_text())) if path.exists() else None
