"""Sluice in PyTorch: modules, and functions with gradients."""

import torch
from torch import Tensor, nn

from sluice._gating import PLAIN, Gating
from sluice._operators import LEARNABLE_SWISH, SILU, SWIGLU, SWISH

__all__ = ["SiLU", "SwiGLU", "Swish", "silu", "swiglu", "swish"]


def silu(x: Tensor) -> Tensor:
    return SILU(x)


def swish(x: Tensor, beta: float | Tensor, axis: int = 1) -> Tensor:
    """A tensor of betas holds one, or one for each index of `axis`, and gets a gradient."""
    if isinstance(beta, Tensor):
        return LEARNABLE_SWISH(x, torch.atleast_1d(beta).float(), axis)
    return SWISH(x, float(beta))


def swiglu(gate: Tensor, up: Tensor, gating: Gating = PLAIN) -> Tensor:
    return SWIGLU(gate, up, [*gating])


class SiLU(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return silu(x)


class Swish(nn.Module):
    """x * sigmoid(beta * x), learning one beta, or one for each of the `channels` along `axis`."""

    def __init__(self, channels: int = 1, beta: float = 1.0, axis: int = 1) -> None:
        super().__init__()
        self.beta = nn.Parameter(torch.full((channels,), float(beta)))
        self.axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return swish(x, self.beta, self.axis)


class SwiGLU(nn.Module):
    """Takes gate and up, or one tensor whose last dimension holds both."""

    def __init__(self, gating: Gating = PLAIN, interleaved: bool = False) -> None:
        super().__init__()
        self.gating, self.interleaved = gating, interleaved

    def forward(self, gate: Tensor, up: Tensor | None = None) -> Tensor:
        if up is None:
            if gate.shape[-1] % 2:
                raise ValueError(f"{gate.shape[-1]} columns do not split into gate and up")
            gate, up = (gate[..., ::2], gate[..., 1::2]) if self.interleaved else gate.chunk(2, -1)
        return swiglu(gate, up, self.gating)
