"""Puts Sluice's kernels into a model that was written without them.

A module is given another class rather than replaced, so whatever it holds or is held by stays.
"""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.compiler import is_dynamo_compiling

from sluice.torch._internals import has_hooks
from sluice.torch._recognition import Mlp, as_mlp, is_silu
from sluice.torch.functional import silu, swiglu, swiglu_linear
from sluice.torch.modules import SiLU


def lone_silu(x: Tensor, inplace: bool = False) -> Tensor:
    """torch.compile fuses PyTorch's SiLU into its neighbours; a kernel would cost a buffer more."""
    return nn.functional.silu(x, inplace) if is_dynamo_compiling() else silu(x, inplace)


class SwappedSiLU(SiLU):
    def forward(self, input: Tensor) -> Tensor:
        return lone_silu(input, self.inplace)


class Swapped:
    """The first base of every class that swapped_class() makes; the stock class is the second."""

    sluice_mlp: Mlp | None  # None for an activation

    def __reduce_ex__(self: Any, protocol: Any) -> tuple[Any, ...]:
        stock = type(self).__bases__[1]
        return blank_module, (stock, self.sluice_mlp), self.__getstate__()

    def extra_repr(self) -> str:
        return "sluice=SiLU" if self.sluice_mlp is None else "sluice=SwiGLU"


def blank_module(stock: type, mlp: Mlp | None) -> Any:
    return object.__new__(swapped_class(stock, mlp))


def is_fusable_activation(module: nn.Module) -> bool:
    if type(module) in (SiLU, SwappedSiLU):
        return not module.inplace
    return isinstance(module, Swapped) and module.sluice_mlp is None


def is_plain_linear(module: nn.Module) -> bool:
    # Under torch.fx the weight is a proxy.
    return type(module) is nn.Linear and not has_hooks(module) and isinstance(module.weight, Tensor)


def run_mlp(module: Any, mlp: Mlp, x: Tensor) -> Tensor:
    gate, up = getattr(module, mlp.projections[0])(x), None
    if len(mlp.projections) == 2:
        up = getattr(module, mlp.projections[1])(x)
        if not mlp.gate_is_first:
            gate, up = up, gate
    down = getattr(module, mlp.down)
    # torch.jit.trace checks its graph against one that it makes without gradients.
    is_training = torch.is_grad_enabled() and not torch.jit.is_tracing()
    if is_training and is_plain_linear(down) and down.weight.requires_grad:
        return swiglu_linear(gate, up, down.weight, down.bias)
    y = swiglu(gate, up)
    del gate, up  # as the stock forward has by now
    return down(y)


@functools.cache
def swapped_class(stock: Any, mlp: Mlp | None) -> Any:
    def forward(self: Any, x: Tensor) -> Tensor:
        if mlp is None:
            return lone_silu(x)
        # Hooks and wrappers may come at any time, and must then see the activation run.
        if mlp.activation is not None:
            activation = getattr(self, mlp.activation)
            if not is_fusable_activation(activation) or has_hooks(activation):
                return stock.forward(self, x)
        return run_mlp(self, mlp, x)

    # Callers may pass the argument by its stock name.
    names = forward.__code__.co_varnames
    given = stock.forward.__code__.co_varnames[1]
    forward.__code__ = forward.__code__.replace(co_varnames=(names[0], given, *names[2:]))
    # The name stays, since sharding and device maps find layers by it.
    members = {"forward": forward, "sluice_mlp": mlp, "__module__": __name__}
    return type(stock.__name__, (Swapped, stock), members)


def swap(model: nn.Module) -> dict[str, str]:
    """Works in place. Returns "SiLU" or "SwiGLU" for the name of each module that it changed."""
    modules: dict[str, Any] = dict(model.named_modules())
    changed = {}
    for name, module in modules.items():
        if type(module) is nn.SiLU and "forward" not in vars(module):
            module.__class__, changed[name] = SwappedSiLU, "SiLU"
        elif is_silu(module):
            module.__class__, changed[name] = swapped_class(module.__class__, None), "SiLU"
    for name, module in modules.items():
        if mlp := as_mlp(module, is_fusable_activation):
            module.__class__, changed[name] = swapped_class(module.__class__, mlp), "SwiGLU"
    return {name: changed[name] for name in modules if name in changed}
