"""Times the Python package's bf16 SwiGLU against PyTorch eager, in interleaved rounds."""

import statistics
import timeit
from collections.abc import Callable
from functools import partial

import sluice
import torch
from torch import Tensor
from torch.nn.functional import silu

ROUNDS = 15
Swiglu = Callable[[Tensor, Tensor], Tensor]


def eager(gate: Tensor, up: Tensor) -> Tensor:
    return silu(gate) * up


def forward(swiglu: Swiglu, gate: Tensor, up: Tensor, dy: Tensor) -> None:
    swiglu(gate, up)


def with_backward(swiglu: Swiglu, gate: Tensor, up: Tensor, dy: Tensor) -> None:
    torch.autograd.grad(swiglu(gate, up), (gate, up), dy)


def main() -> None:
    for threads in sorted({1, torch.get_num_threads()}):
        torch.set_num_threads(threads)
        print(f"{sluice.target()}, {threads} threads, PyTorch {torch.__version__}")
        for rows in (1, 32, 2048):
            for step in (forward, with_backward):
                tensors = [torch.randn(rows, 14336, dtype=torch.bfloat16) for _ in range(3)]
                for tensor in tensors[:2]:
                    tensor.requires_grad_(step is with_backward)
                calls = [partial(step, swiglu, *tensors) for swiglu in (eager, sluice.swiglu)]
                number = max(1, 300 // rows)
                times = [
                    [timeit.timeit(call, number=number) / number for call in calls]
                    for _ in range(ROUNDS)
                ]
                theirs, ours = (
                    1e6 * statistics.median(column) for column in zip(*times, strict=True)
                )
                ratio = statistics.median(a / b for a, b in times)
                label = f"{rows:5}x14336 {step.__name__:14}"
                print(f"{label}{theirs:9.1f} us eager{ours:9.1f} us {ratio:6.2f}x")


if __name__ == "__main__":
    main()
