"""Inspects the NEON inner loops, and models their speed with llvm-mca. Nothing is run."""

import argparse
import re
import statistics
import subprocess
import sys
from itertools import product
from pathlib import Path

from testbed.assembly import BRANCH, Flow, functions

CORES = ("neoverse-n1", "neoverse-v2", "cortex-a55")
OPS = ("silu", "swish", "swiglu")
TYPE_BYTES = {"f32": 4, "f16": 2, "bf16": 2}
ITERATIONS = 200
FAULTS = {
    "a spill": re.compile(r"\[sp\b"),
    "a call": re.compile(r"^blr? "),
    "scalar arithmetic": re.compile(r"^f(?!mov)\w+ [sdh]\d"),
}
# These have more loop invariants than registers, and may load a few from the stack. They may
# store nothing there.
SHORT_OF_REGISTERS = re.compile(
    r"_(weighted_|swiglu_to_f32|general_swiglu_backward_with_result_f32)"
)
MOST_RELOADS = 2


def without_reloads(name: str, path: list[str]) -> list[str]:
    reloads = [line for line in path if re.match(r"ld\w+ .*\[sp\b", line)]
    is_allowed = SHORT_OF_REGISTERS.search(name) and len(reloads) <= MOST_RELOADS
    return [line for line in path if not (is_allowed and line in reloads)]


def inner_loop(body: str) -> list[list[str]]:
    """The paths through the innermost loops, with the one for ordinary values first."""

    def tests(path: list[str]) -> int:
        return sum(1 for line in path if (branch := BRANCH.match(line)) and branch[1] != "b")

    return sorted(
        Flow.of(body).inner_loops(), key=lambda path: (-stored_bytes(path), tests(path), len(path))
    )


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


def print_model(mca: str, code: dict[str, str]) -> None:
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
    # Those that compute scales keep rows of maxima on the stack by design.
    dense = [name for name in code if "_neon_dense_" in name and "_dynamic_" not in name]
    faults = {
        f"{name} has {fault} in its inner loop"
        for name in dense
        for path in inner_loop(code[name])
        for fault, pattern in FAULTS.items()
        if any(map(pattern.search, without_reloads(name, path)))
    }
    if faults or not dense:
        sys.exit("\n".join(sorted(faults)) or "there are no NEON kernels in these files")
    print(f"\n{len(dense)} dense inner loops have no spill, call or scalar arithmetic.")


if __name__ == "__main__":
    main()
