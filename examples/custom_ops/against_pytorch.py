"""Times the example's GeGLU against PyTorch's eager operators, in interleaved rounds on one thread.

python against_pytorch.py BUILD/libgates_shared.so
"""

import argparse
import ctypes
import statistics
import timeit
from collections.abc import Callable
from typing import ClassVar

import torch

DTYPES = {torch.float32: 1, torch.float16: 2, torch.bfloat16: 3}  # as sluice_dtype
SHAPES = [(1, 14336), (32, 4864), (512, 2048), (2048, 11008)]
ROUNDS = 21
ELEMENTS_IN_A_TURN = 1 << 22


class View(ctypes.Structure):
    """A sluice_input or a sluice_output."""

    _fields_: ClassVar = [
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        *(
            (name, ctypes.c_int64)
            for name in ("rows", "cols", "row_stride", "col_stride", "offset")
        ),
    ]


def view(matrix: torch.Tensor) -> View:
    return View(matrix.data_ptr(), DTYPES[matrix.dtype], *matrix.shape, *matrix.stride(), 0)


def speedup(geglu: Callable[..., int], dtype: torch.dtype, shape: tuple[int, int]) -> float:
    """Both sides write into a tensor that already exists, so that neither pays for page faults."""
    gate, up, ours, theirs = torch.randn(4, *shape).to(dtype)
    views = view(gate), view(up), view(ours)

    def with_sluice() -> None:
        if status := geglu(None, *views):
            raise RuntimeError(f"geglu gave status {status}")

    def with_pytorch() -> None:
        torch.nn.functional.gelu(gate, approximate="tanh", out=theirs).mul_(up)

    with_sluice()
    with_pytorch()
    torch.testing.assert_close(ours, theirs, rtol=0.02, atol=1e-4)
    calls = ELEMENTS_IN_A_TURN // gate.numel() + 1
    return statistics.median(
        timeit.timeit(with_pytorch, number=calls) / timeit.timeit(with_sluice, number=calls)
        for _ in range(ROUNDS)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libgates_shared.so")
    geglu = ctypes.CDLL(parser.parse_args().library).geglu
    torch.manual_seed(0)
    torch.set_num_threads(1)
    print(f"GeGLU against PyTorch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}")
    print(f"{'':16}" + "".join(f"{f'{rows}x{cols}':>12}" for rows, cols in SHAPES))
    for dtype in DTYPES:
        print(f"{dtype!s:16}" + "".join(f"{speedup(geglu, dtype, s):11.1f}x" for s in SHAPES))


if __name__ == "__main__":
    main()
