"""Counts each wide CUDA kernel's instructions against what memory leaves time for. Nothing is run.

Fails if a kernel spills, or is over its budget and not known to be.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from sass import Instruction, Kernel, kernels_in

ARCHITECTURES = ("sm_80", "sm_90")
# An H100 has 132 multiprocessors that each issue for 128 threads at 1.7 GHz, and moves 3 TB/s. An
# A100 has a little more time for each byte, but is held to the same.
INSTRUCTIONS_PER_BYTE = 132 * 128 * 1.7e9 / 3e12
REGISTERS, THREADS = 65536, 2048  # of a multiprocessor
# Exact f32 arithmetic does not fit twice over, as a row too long for a block's registers needs it.
KNOWN_TO_BE_OVER = re.compile(r"sluice_swiglu_dynamic_\w+_f32_wide_long\w*")


@dataclass
class Cost:
    instructions: float  # for each element
    budget: float
    registers: int
    occupancy: float

    def __str__(self) -> str:
        return f"{self.instructions:8.1f} {self.registers:4} {self.occupancy:4.0%}"


def bytes_moved(path: list[Instruction], vector: int) -> int:
    """By wide loads, and by stores of four bits or more for each element, which omits scales."""
    sizes = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}
    moved = 0
    for each in path:
        size = next((sizes[part] for part in each.opcode.split(".") if part in sizes), 4)
        if each.is_wide_load or (each.is_a("STG") and 2 * size >= vector):
            moved += size
    return moved


def cost_of(name: str, kernel: Kernel, registers: int, vector: int, block: int) -> Cost:
    paths = kernel.ordinary_paths()
    # A second loop finds its inputs in the cache, as does a kernel its betas.
    moved = max(bytes_moved(path, vector) for path in paths) / vector
    if name.startswith("sluice_learnable") and not name.endswith("by_row"):
        moved -= 4
    blocks = min(THREADS // block, REGISTERS // (-(-registers // 8) * 8 * block))
    instructions = sum(map(len, paths)) / vector
    return Cost(instructions, moved * INSTRUCTIONS_PER_BYTE, registers, blocks * block / THREADS)


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout + done.stderr


def assemble(tools: Path, ptx: Path, architecture: str) -> dict[str, tuple[Kernel, int]]:
    """Each kernel with its registers, from the PTX that the runtime would pick."""
    with_fp8 = ptx.with_suffix(".fp8.ptx")
    source = with_fp8 if architecture != "sm_80" and with_fp8.exists() else ptx
    with tempfile.NamedTemporaryFile() as cubin:
        report = run(tools / "ptxas", "-v", f"--gpu-name={architecture}", source, "-o", cubin.name)
        kernels = kernels_in(run(tools / "nvdisasm", "--print-code", cubin.name))
    if re.search(r"[1-9]\d* bytes (stack frame|spill)", report):
        sys.exit(f"{source.name} spills on {architecture}:\n{report}")
    used = re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", report, re.DOTALL)
    return {name: (kernels[name], int(registers)) for name, registers in used}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder of ptxas and nvdisasm")
    parser.add_argument("table", type=Path, help="the generated cuda_table.cpp")
    parser.add_argument("files", nargs="+", type=Path, help="the PTX of each op")
    args = parser.parse_args()
    entries = re.findall(r'\{"(\w+_wide\w*)", (\d+), \d+, (\d+)', args.table.read_text())
    shapes = {name: (int(vector), int(block)) for name, vector, block in entries}

    jobs = list(product(args.files, ARCHITECTURES))
    costs: dict[str, list[Cost]] = {}
    with ThreadPoolExecutor(2) as pool:
        for kernels in pool.map(lambda job: assemble(args.tools, *job), jobs):
            for name in sorted(kernels.keys() & shapes.keys()):
                costs.setdefault(name, []).append(cost_of(name, *kernels[name], *shapes[name]))
    if not costs:
        sys.exit("these files have no wide kernels")

    print("Instructions for each element, registers and occupancy")
    print(f"{'':56} budget", *(f"{each:>8}{'':10}" for each in ARCHITECTURES))
    for name, row in costs.items():
        print(f"{name.removeprefix('sluice_'):56} {row[0].budget:6.0f}", *row)
    over = [name for name, row in costs.items() if any(c.instructions > c.budget for c in row)]
    if over:
        print("Over budget:", *over, sep="\n  ")
    if not all(map(KNOWN_TO_BE_OVER.fullmatch, over)):
        sys.exit(1)


if __name__ == "__main__":
    main()
