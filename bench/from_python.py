"""Times the PyTorch layer against eager and torch.compile, in interleaved rounds.

Each figure is PyTorch's time over Sluice's, the median of the rounds. Both allocate their results.
"""

import argparse
import statistics
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import sluice
import sluice.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

Function = Callable[..., Tensor]
# Most rounds this short escape the scheduler.
ROUND_SECONDS = 0.0002


def separate(gate: Tensor, up: Tensor) -> Tensor:
    return silu(gate) * up


def packed(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return silu(gate) * up


def interleaved(x: Tensor) -> Tensor:
    return silu(x[..., ::2]) * x[..., 1::2]


class Separate(nn.Module):
    def forward(self, gate: Tensor, up: Tensor) -> Tensor:
        return silu(gate) * up


class Packed(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        gate, up = x.chunk(2, -1)
        return silu(gate) * up


class Case(NamedTuple):
    stock: Function
    ours: Function
    widths: Sequence[int]  # of the inputs, as multiples of the result's


CASES = {
    "silu": Case(silu, sluice.silu, [1]),
    "SiLU()": Case(nn.SiLU(), sluice.torch.SiLU(), [1]),
    "SiLU(inplace)": Case(nn.SiLU(inplace=True), sluice.torch.SiLU(inplace=True), [1]),
    "swiglu": Case(separate, sluice.swiglu, [1, 1]),
    "SwiGLU()": Case(Separate(), sluice.torch.SwiGLU(), [1, 1]),
    "packed": Case(packed, sluice.torch.swiglu, [2]),
    "packed SwiGLU()": Case(Packed(), sluice.torch.SwiGLU(), [2]),
    "interleaved": Case(interleaved, partial(sluice.torch.swiglu, interleaved=True), [2]),
}


def speed_up(theirs: timeit.Timer, ours: timeit.Timer, rounds: int) -> float:
    for timer in (theirs, ours):
        timer.timeit(2)
    number = max(1, int(ROUND_SECONDS / theirs.timeit(1)))
    ratios: list[float] = []
    deadline = time.monotonic() + 2
    while len(ratios) < rounds and (len(ratios) < 7 or time.monotonic() < deadline):
        ratios.append(theirs.timeit(number) / ours.timeit(number))
    return statistics.median(ratios)


def measure(
    case: Case, shape: Sequence[int], dtype: torch.dtype, backward: bool, rounds: int
) -> float:
    rows, cols = shape
    inputs = [torch.randn(rows, k * cols, dtype=dtype, requires_grad=backward) for k in case.widths]
    scope = {"grad": torch.autograd.grad, "xs": inputs, "dy": torch.randn(rows, cols, dtype=dtype)}
    statement = "f(*xs)"
    if getattr(case.stock, "inplace", False):
        # Autograd lets no leaf be overwritten, and repeated SiLU would drift into subnormals.
        statement = "f(xs[0].clone())"
    if backward:
        statement = f"grad({statement}, xs, dy)"
    # One thread's processor time leaves out whatever else the machine is running.
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    theirs, ours = (
        timeit.Timer(statement, timer=clock, globals={**scope, "f": f}) for f in case[:2]
    )
    return speed_up(theirs, ours, rounds)


def print_table(cases: dict[str, Case], shapes: Sequence[str], rounds: int) -> None:
    print(f"{'forward, with backward':25}", *(f"{shape:>13}" for shape in shapes))
    for name, case in cases.items():
        for dtype in ("float32", "bfloat16"):
            cells = []
            for shape in shapes:
                torch.compiler.reset()
                extents = [int(extent) for extent in shape.split("x")]
                ratios = [
                    measure(case, extents, getattr(torch, dtype), backward, rounds)
                    for backward in (False, True)
                ]
                cells.append("{:6.2f} {:6.2f}".format(*ratios))
            print(f"{name:16}{dtype:9}", *cells, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[*CASES])
    parser.add_argument("--eager", nargs="*", default=["1x768", "1x4096", "1x14336", "32x14336"])
    parser.add_argument("--compiled", nargs="*", default=["32x14336", "256x14336", "2048x14336"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=101, help="at most; a cell stops after 2 s")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print(f"{sluice.target()}, {args.threads} threads, PyTorch {torch.__version__}")
    if args.eager:
        print("\nAgainst eager")
        print_table({name: CASES[name] for name in args.cases}, args.eager, args.rounds)
    if args.compiled:
        print("\nAgainst torch.compile")
        compiled = {
            name: CASES[name]._replace(stock=torch.compile(CASES[name].stock, dynamic=False))
            for name in ("swiglu", "packed", "interleaved")
            if name in args.cases
        }
        print_table(compiled, args.compiled, args.rounds)


if __name__ == "__main__":
    main()
