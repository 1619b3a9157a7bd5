"""The functions of sluice.torch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Proxy

from sluice._gating import PLAIN, Gating
from sluice.torch import _operators, _projection
from sluice.torch._in_place import silu_
from sluice.torch._operator import OPERATORS


def silu(x: Tensor, inplace: bool = False) -> Tensor:
    """As torch.nn.functional.silu."""
    return silu_(x) if inplace else _operators.silu(x)


def swish(x: Tensor, beta: float | Tensor, axis: int = 1) -> Tensor:
    """A tensor of betas holds one, or one for each index of `axis`, and gets a gradient."""
    if isinstance(beta, (Tensor, Proxy)):
        return _operators.learnable_swish(x, _operators.as_betas(beta), axis)
    return _operators.swish(x, float(beta))


def swiglu(
    gate: Tensor,
    up: Tensor | None = None,
    gating: Gating = PLAIN,
    *,
    interleaved: bool = False,
    weights: Tensor | None = None,
    counts: Tensor | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """silu(gate) * up, or the general form of Gating.

    Without `up`, the last axis of the first tensor holds [gate... | up...], or if `interleaved`,
    [gate, up, gate, up...]. The other options are those of sluice.swiglu().
    """
    if weights is not None or counts is not None or dtype is not None:
        step = 0 if up is not None else 2 if interleaved else 1
        dtype = _operators.as_dtype(dtype)
        return _operators.fused_swiglu(gate, up, weights, counts, gating, step, dtype)
    if up is None:
        return _operators.packed_swiglu(gate, gating, 2 if interleaved else 1)
    return _operators.swiglu(gate, up, gating)


def swiglu_linear(
    gate: Tensor,
    up: Tensor | None,
    weight: Tensor,
    bias: Tensor | None = None,
    gating: Gating = PLAIN,
    *,
    interleaved: bool = False,
) -> Tensor:
    """linear(swiglu(gate, up), weight, bias), without saving SwiGLU's result for backward."""
    return _projection.swiglu_linear(gate, up, weight, bias, gating, 2 if interleaved else 1)


def decompositions() -> dict[Any, Callable[..., Any]]:
    """For ExportedProgram.run_decompositions(): replaces Sluice's operators with PyTorch's."""
    return {operator.op: operator.formula for operator in OPERATORS.values()}
