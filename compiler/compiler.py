"""The steps from a generator to code that can be loaded, for the build and for the tuner."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

CANDIDATE_SECONDS = 120


class StepError(Exception):
    """A command failed, crashed or hung."""


def run(command: Sequence[str | Path], seconds: float | None = None) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired as error:
        raise StepError(f"it did not end in {seconds} seconds") from error
    if done.returncode:
        raise StepError(done.stderr.strip() or f"exit status {done.returncode}")
    return done.stdout


def in_brief(error: Exception) -> str:
    return " ".join(str(error).split())[-300:]


def failures_of(items: list[str], step: Callable[[list[str]], object]) -> dict[str, str]:
    """Takes the items through a step together, or singly if that fails. Says why each one fails."""
    try:
        if items:
            step(items)
    except StepError as error:
        if len(items) == 1:
            return {items[0]: in_brief(error)}
        return {item: cause for item in items for cause in failures_of([item], step).values()}
    return {}


@dataclass
class Compiler:
    """Its fields are those of the compiler.json that Kernels.cmake writes."""

    generator: str
    platform: str
    finish: str  # a command, as a CMake list
    cuda_arch: str
    linker: str

    @staticmethod
    def load(path: Path) -> "Compiler":
        return Compiler(**json.loads(path.read_text()))

    def generate(
        self, verb: str, op: str, target: str, *rest: str, seconds: float | None = None
    ) -> str:
        return run([self.generator, verb, self.platform, op, target, *rest], seconds)

    def compile(self, op: str, target: str, stem: Path, candidates: Sequence[str] = ()) -> str:
        """The library's kernels, or else these candidates. Returns what the generator printed."""
        verb, seconds = ("candidates", CANDIDATE_SECONDS) if candidates else ("kernels", None)
        printed = self.generate(verb, op, target, str(stem), *candidates, seconds=seconds)
        finish = [*self.finish.split(";"), str(stem)]
        if target == "cuda":
            run([*finish, "--ptx", self.cuda_arch], seconds)
        elif target != "opencl":
            run(finish if candidates else [*finish, "--assembly"], seconds)
        return printed

    def loadable(self, op: str, target: str, stem: Path, candidates: list[str]) -> list[str]:
        """A candidate is "TYPE SCHEDULE". Returns the probe's line for each, ending in a file."""
        entries = self.compile(op, target, stem, candidates).splitlines()
        suffix = {"cuda": ".ptx", "opencl": ".cl"}.get(target, ".so")
        if suffix == ".so":
            run([self.linker, "-shared", f"{stem}.o", "-o", f"{stem}.so"])
        for between in (".ll", ".bridge.ll", ".schedules", ".o"):
            Path(f"{stem}{between}").unlink(missing_ok=True)
        return [f"{entry} {stem.name}{suffix}" for entry in entries]

    def kernels(self, op: str, target: str, folder: Path) -> dict[str, str]:
        """Builds them with the winners that can still be built. Says why each other one cannot."""
        stem = folder / f"{op}_{target}"
        lines = (folder / f"{target}.winners").read_text().splitlines()
        winners = [line for line in lines if line.startswith(f"{op}/")]

        def without(rejected: dict[str, str]) -> dict[str, str]:
            Path(f"{stem}.rejected").write_text("".join(f"{line}\n" for line in rejected))
            self.compile(op, target, stem)
            return rejected

        def try_alone(some: list[str]) -> None:
            candidates = [f"{line.split('/')[1]} {line.partition(' ')[2]}" for line in some]
            self.compile(op, target, stem, candidates)

        try:
            return without({})
        except StepError:
            if not winners:
                raise
        try:
            return without(failures_of(winners, try_alone))
        except StepError as error:
            return without(dict.fromkeys(winners, in_brief(error)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", type=Path, help="compiler.json, in the folder of kernels")
    parser.add_argument("op")
    parser.add_argument("target")
    args = parser.parse_args()
    try:
        rejected = Compiler.load(args.settings).kernels(args.op, args.target, args.settings.parent)
    except StepError as error:
        sys.exit(str(error))
    for winner, cause in rejected.items():
        print(f"{args.target} is built without the winner {winner}: {cause}")


if __name__ == "__main__":
    main()
