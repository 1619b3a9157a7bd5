"""Times row counts, routing weights, block formats and a layer of experts through PyTorch.

Each figure is a ratio of two times on one thread, the median of interleaved rounds.
"""

import argparse
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import expert_peers
import sluice
import sluice.torch
import torch
from from_python import speed_up
from torch import Tensor
from torch._inductor.runtime.cache_dir_utils import cache_dir

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from expert_layer import ExpertLayer

Call = Callable[[], Any]
Shape = Sequence[int]
# The cells of a table's column, each with the name of its row.
Column = Iterator[tuple[str, float]]
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
ROUNDS = 61


def time_ratio(first: Call, second: Call) -> float:
    # One thread's processor time leaves out whatever else the machine is running.
    timers = (timeit.Timer(call, timer=time.process_time) for call in (first, second))
    return speed_up(next(timers), next(timers), ROUNDS)


def into_outputs(function: Callable[..., Any], *arguments: Any, **options: Any) -> Call:
    return partial(function, *arguments, **options, out=function(*arguments, **options))


def quantizer(name: str) -> Callable[..., Any]:
    scale = expert_peers.GLOBAL_SCALE if name == "nvfp4" else None
    return partial(sluice.swiglu_quantize, dtype=name, global_scale=scale)


def live_rows(shape: Shape) -> Column:
    experts, rows, cols = shape
    counts = torch.full((experts,), rows // 8, dtype=torch.int32)
    for label, dtype in DTYPES.items():
        padded = torch.randn(3, experts, rows, cols, dtype=dtype)
        dense = padded[:, :, : rows // 8].contiguous()
        for name, function, inputs, prepare in (
            ("swiglu", sluice.swiglu, 2, into_outputs),
            ("backward", sluice.swiglu_backward, 3, into_outputs),
            ("mxfp8", quantizer("mxfp8"), 2, into_outputs),
            ("swiglu, new result", sluice.swiglu, 2, partial),
        ):
            masked = prepare(function, *padded[:inputs], counts=counts)
            yield f"{label} {name}", time_ratio(masked, prepare(function, *dense[:inputs]))


def weights(shape: Shape) -> Column:
    given = torch.rand(shape[:-1])
    for label, dtype in DTYPES.items():
        gate, up, dy = torch.randn(3, *shape, dtype=dtype)
        for name, call in (
            ("swiglu", partial(sluice.swiglu, gate, up)),
            ("backward", partial(sluice.swiglu_backward, gate, up, dy)),
            ("mxfp8", partial(quantizer("mxfp8"), gate, up)),
        ):
            weighted, plain = into_outputs(call, weights=given), into_outputs(call, weights=None)
            yield f"{label} {name}", time_ratio(weighted, plain)


def require_agreement(ours: Sequence[Tensor], theirs: Sequence[Tensor]) -> None:
    """Some bytes differ, since eager rounds SwiGLU to 16 bits before it quantises."""
    for a, b in zip(ours, theirs, strict=True):
        if (a.view(torch.uint8) == b.view(torch.uint8)).float().mean() < 0.9:
            raise SystemExit("Sluice and PyTorch disagree, so their times cannot be compared")


def formats(shape: Shape) -> Column:
    torch.compiler.reset()
    gate, up = torch.randn(2, *shape, dtype=torch.bfloat16)
    for name, eager in expert_peers.FORMATS.items():
        ours = partial(quantizer(name), gate, up)
        compiled = torch.compile(eager, dynamic=False, fullgraph=True)
        peers = [partial(peer, gate, up) for peer in (eager, compiled)]
        for peer in peers:
            require_agreement(ours(), peer())
        yield f"bf16 {name}", min(time_ratio(peer, ours) for peer in peers)


def layer(shape: Shape) -> Column:
    tokens, width, hidden = shape
    for label, dtype in DTYPES.items():
        ours = ExpertLayer(16, width, hidden).to(dtype)
        stock = partial(expert_peers.expert_by_expert, ours)
        x = torch.randn(tokens, width, dtype=dtype, requires_grad=True)
        with torch.no_grad():
            forward = time_ratio(partial(stock, x), partial(ours, x))
        yield f"{label} forward", forward
        steps = [partial(gradients, each, [x, *ours.parameters()]) for each in (stock, ours)]
        yield f"{label} with backward", time_ratio(*steps)


def gradients(function: Callable[[Tensor], Tensor], leaves: Sequence[Tensor]) -> Any:
    return torch.autograd.grad(function(leaves[0]), leaves, leaves[0].detach(), allow_unused=True)


def activation(shape: Shape) -> Column:
    experts, rows, cols = shape
    live = rows // 8
    counts = torch.full((experts,), live, dtype=torch.int32)

    def looped(gate_up: Tensor, given: Tensor) -> list[Tensor]:
        pairs = zip(gate_up[:, :live], given[:, :live], strict=True)
        return [expert_peers.weighted_swiglu(*pair) for pair in pairs]

    for label, dtype in DTYPES.items():
        gate_up = torch.randn(experts, rows, 2 * cols, dtype=dtype)
        given = torch.rand(experts, rows, dtype=dtype)
        ours = into_outputs(sluice.swiglu, *gate_up.chunk(2, -1), weights=given, counts=counts)
        for name, peer in (("every row", expert_peers.weighted_swiglu), ("a loop", looped)):
            yield f"{label} {name}", time_ratio(partial(peer, gate_up, given), ours)


PADDED = [(16, 8, 768), (16, 128, 768), (16, 128, 2048), (16, 1024, 2048)]
DENSE = [(1, 2048), (256, 768), (32, 14336), (2048, 2880)]
TABLES: dict[Callable[[Shape], Column], tuple[str, Sequence[Shape]]] = {
    live_rows: ("Time with an eighth of the rows live, over a dense call's on that many", PADDED),
    weights: ("Time with weights, over that without", DENSE),
    formats: ("Speed-up on the faster of eager and torch.compile", [DENSE[0], *DENSE[2:]]),
    activation: ("Speed-up on eager, with weights and an eighth of the rows live", PADDED[:3]),
    layer: (
        "Speed-up of 16 experts on eager, by tokens x width x hidden",
        [(8, 512, 768), (128, 512, 768), (512, 512, 768)],
    ),
}


def print_table(measure: Callable[[Shape], Column]) -> None:
    title, shapes = TABLES[measure]
    columns = [dict(measure(shape)) for shape in shapes]
    print(f"\n{title}\n{'':24}", *(f"{'x'.join(map(str, shape)):>13}" for shape in shapes))
    for row in columns[0]:
        print(f"{row:24}", *(f"{column[row]:13.2f}" for column in columns), flush=True)


def main() -> None:
    tables = {measure.__name__: measure for measure in TABLES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=[*tables])
    parser.add_argument(
        "--targets", nargs="+", choices=["avx512", "avx2"], help="limits Sluice and PyTorch to each"
    )
    args = parser.parse_args()
    # Both libraries read their variable once, so each target needs a process.
    for target in args.targets or ():
        variables = {**os.environ, "SLUICE_TARGET": target, "ATEN_CPU_CAPABILITY": target}
        subprocess.run(
            [sys.executable, __file__, "--tables", *args.tables], env=variables, check=True
        )
    if args.targets:
        return
    torch.manual_seed(0)
    torch.set_num_threads(1)
    capability = torch.backends.cpu.get_cpu_capability()
    # Inductor's cache ignores ATEN_CPU_CAPABILITY, and would give code for another vector width.
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path(cache_dir(), f"sluice-{capability}"))
    print(f"\n==== {sluice.target()}, and PyTorch {torch.__version__} on {capability}")
    for name in args.tables:
        print_table(tables[name])


if __name__ == "__main__":
    main()
