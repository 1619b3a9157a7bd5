"""The modules of sluice.torch."""

import torch
from torch import Tensor, nn

from sluice._gating import PLAIN, Gating
from sluice.torch import _operators
from sluice.torch._in_place import silu_
from sluice.torch.functional import swiglu, swish


class SiLU(nn.SiLU):
    inplace = False  # for one that was pickled without it

    def forward(self, input: Tensor) -> Tensor:
        return silu_(input) if self.inplace else _operators.silu(input)


class Swish(nn.Module):
    """x * sigmoid(beta * x), learning one beta, or one for each of the `channels` along `axis`."""

    initial_beta = 1.0  # for one that was pickled without it

    def __init__(
        self,
        channels: int = 1,
        beta: float = 1.0,
        axis: int = 1,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.beta = nn.Parameter(torch.empty(channels, device=device, dtype=dtype))
        self.initial_beta, self.axis = float(beta), axis
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.constant_(self.beta, self.initial_beta)

    def forward(self, x: Tensor) -> Tensor:
        return swish(x, self.beta, self.axis)

    def extra_repr(self) -> str:
        return f"channels={len(self.beta)}, axis={self.axis}"


class SwiGLU(nn.Module):
    """Takes gate and up, or one tensor whose last axis holds both."""

    def __init__(self, gating: Gating = PLAIN, interleaved: bool = False) -> None:
        super().__init__()
        self.gating, self.interleaved = gating, interleaved

    def forward(self, gate: Tensor, up: Tensor | None = None) -> Tensor:
        return swiglu(gate, up, self.gating, interleaved=self.interleaved)

    def extra_repr(self) -> str:
        gating = [] if self.gating == PLAIN else [repr(self.gating)]
        return ", ".join(gating + ["interleaved=True"] * self.interleaved)
