"""Sluice in PyTorch: modules, functions with gradients, and swap() for a whole model."""

import torch

import sluice
from sluice import _gating
from sluice.torch import _batching, _derivatives, _nested, _operators
from sluice.torch._swap import swap
from sluice.torch.functional import decompositions, silu, swiglu, swiglu_linear, swish
from sluice.torch.modules import SiLU, SwiGLU, Swish

__all__ = [
    "SiLU",
    "SwiGLU",
    "Swish",
    "decompositions",
    "silu",
    "swap",
    "swiglu",
    "swiglu_linear",
    "swish",
]

sluice._KERNELS[torch.Tensor] = _operators
torch.compiler.assume_constant_result(_gating.fields_of_step)
_batching.register()
_derivatives.register()
_nested.register()
if torch.distributed.is_available():
    from sluice.torch import _sharding

    _sharding.register()
