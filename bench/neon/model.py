"""Inspects the NEON inner loops, and models their speed with llvm-mca. Nothing is run."""

import argparse
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

CORES = ("neoverse-n1", "neoverse-v2", "cortex-a55")
OPS = ("silu", "swish", "swiglu")
TYPE_BYTES = {"f32": 4, "f16": 2, "bf16": 2}
ITERATIONS = 200
sys.setrecursionlimit(10_000)
BRANCH = re.compile(r"(b|b\.?(?:eq|ne|[lg][te]|lo|ls|hi|hs|cc|cs|mi|pl)|[ct]bn?z) .*?(\.L\w+)$")
FAULTS = {
    "a spill": re.compile(r"\[sp\b"),
    "a call": re.compile(r"^blr? "),
    "scalar arithmetic": re.compile(r"^f(?!mov)\w+ [sdh]\d"),
}


def functions(assembly: str) -> dict[str, list[str]]:
    """Each function's labels and instructions."""
    found = {}
    for name, body in re.findall(r"(?ms)^(\w+):.*?\n(.*?)^\s*\.size", assembly):
        lines = (" ".join(line.split("//")[0].split()) for line in body.splitlines())
        found[name] = [line for line in lines if line.endswith(":") or line[:1].isalpha()]
    return found


def cycles_in(lines: list[str]) -> Iterator[list[int]]:
    """Every way round a loop, as line numbers."""
    labels = {line[:-1]: number for number, line in enumerate(lines) if line.endswith(":")}

    def extend(path: list[int]) -> Iterator[list[int]]:
        line = lines[path[-1]]
        branch = BRANCH.match(line)
        following = [labels[branch[2]]] if branch else []
        if line != "ret" and not (branch and branch[1] == "b"):
            following.append(path[-1] + 1)
        for number in following:
            if number == path[0]:
                yield path
            elif path[0] < number < len(lines) and number not in path:
                yield from extend([*path, number])

    for start in labels.values():
        yield from extend([start])


def inner_loop(lines: list[str]) -> list[list[str]]:
    """The paths through the innermost loops, with the one for ordinary values first."""

    def tests(path: list[str]) -> int:
        return sum(1 for line in path if (branch := BRANCH.match(line)) and branch[1] != "b")

    def text(cycle: list[int]) -> list[str]:
        return [lines[number] for number in cycle]

    cycles = list(cycles_in(lines))
    # A path that goes on to the next row holds all the lines of one that stays in its row.
    inner = [cycle for cycle in cycles if not any(set(other) < set(cycle) for other in cycles)]
    return sorted(map(text, inner), key=lambda path: (-stored_bytes(path), tests(path)))


def stored_bytes(path: list[str]) -> int:
    stores = (
        line.split("[")[0] for line in path if re.match(r"st\w+ ", line) and "[sp" not in line
    )
    sizes = {"q": 16, "d": 8, "s": 4}
    return sum(sizes[kind] for store in stores for kind in re.findall(r"\b([qds])\d", store))


def cycles_per_element(mca: str, core: str, path: list[str], type_: str) -> float:
    report = subprocess.run(
        [
            mca,
            "-mtriple=aarch64",
            f"-mcpu={core}",
            f"-iterations={ITERATIONS}",
            "-all-views=false",
            "-summary-view",
        ],
        input="\n".join(line for line in path if not line.startswith("b ")),
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    (total,) = re.findall(r"Total Cycles:\s+(\d+)", report)
    return int(total) / ITERATIONS / (stored_bytes(path) / TYPE_BYTES[type_])


def print_model(mca: str, code: dict[str, list[str]]) -> None:
    print("Modelled cycles per element, Sluice / baseline:\n")
    print(f"| Kernel | {' | '.join(CORES)} | Modelled speed-up |\n|{'---|' * (len(CORES) + 2)}")
    for op, type_ in product(OPS, TYPE_BYTES):
        names = (f"sluice_kernel_{op}_{type_}_neon_dense_small", f"baseline_{op}_{type_}")
        paths = [inner_loop(code[name])[0] for name in names]
        pairs = [[cycles_per_element(mca, core, path, type_) for path in paths] for core in CORES]
        speedup = statistics.geometric_mean(theirs / ours for ours, theirs in pairs)
        cells = " | ".join(f"{ours:.2f} / {theirs:.2f}" for ours, theirs in pairs)
        print(f"| {op} {type_} | {cells} | {speedup:.2f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assembly", nargs="+", type=Path)
    parser.add_argument("--mca", help="model with this llvm-mca; needs the baseline's assembly too")
    args = parser.parse_args()
    code = functions("\n".join(path.read_text() for path in args.assembly))
    if args.mca:
        print_model(args.mca, code)
    dense = [name for name in code if "_neon_dense_" in name]
    faults = {
        f"{name} has {fault} in its inner loop"
        for name in dense
        for path in inner_loop(code[name])
        for fault, pattern in FAULTS.items()
        if any(map(pattern.search, path))
    }
    if faults or not dense:
        sys.exit("\n".join(sorted(faults)) or "there are no NEON kernels in these files")
    print(f"\n{len(dense)} dense inner loops have no spill, call or scalar arithmetic.")


if __name__ == "__main__":
    main()
