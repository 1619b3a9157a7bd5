"""Sluice in PyTorch: modules, and functions with gradients."""

import torch
from torch import Tensor, nn

from sluice import _calls, _core, _operators, _tensors
from sluice._gating import PLAIN, Gating

__all__ = ["SiLU", "SwiGLU", "Swish", "silu", "swiglu", "swish"]

# Dispatch keys with which an operator does nothing but run its kernel.
Key, KeySet = torch._C.DispatchKey, torch._C.DispatchKeySet
INERT = (
    "CPU",
    "CUDA",
    "BackendSelect",
    "ADInplaceOrView",
    "AutogradCPU",
    "AutogradCUDA",
    "AutocastCPU",
    "AutocastCUDA",
)
NOT_INERT = ~sum(
    {
        1 << bit
        for name in INERT
        for bit in range(64)
        if KeySet(getattr(Key, name)).raw_repr() >> bit & 1
    }
)


def is_watched(*tensors: Tensor) -> bool:
    """Whether autograd, a compiler, a mode or a subclass must see the call.

    If not, it skips PyTorch's dispatcher, which costs more than the kernel does on one row.
    """
    if torch.compiler.is_compiling() or torch.overrides.has_torch_function(tensors):
        return True
    keys = torch._C._dispatch_tls_local_include_set().raw_repr()
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or (tensor.requires_grad and torch.is_grad_enabled()):
            return True
        keys |= torch._C._dispatch_keys(tensor).raw_repr()
    return bool(keys & NOT_INERT)


def silu(x: Tensor) -> Tensor:
    if is_watched(x):
        return _operators.silu(x)
    return _calls.with_one_result(_tensors, _core.silu, (x,), None)


def swish(x: Tensor, beta: float | Tensor, axis: int = 1) -> Tensor:
    """A tensor of betas holds one, or one for each index of `axis`, and gets a gradient."""
    if isinstance(beta, Tensor):
        return _operators.learnable_swish(x, torch.atleast_1d(beta).float(), axis)
    if is_watched(x):
        return _operators.swish(x, beta)
    return _calls.with_one_result(_tensors, _core.swish, (x,), None, beta)


def swiglu(gate: Tensor, up: Tensor, gating: Gating = PLAIN) -> Tensor:
    if is_watched(gate, up):
        return _operators.swiglu(gate, up, list(gating))
    return _calls.with_one_result(_tensors, _core.swiglu, (gate, up), None, gating)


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
