"""SiLU over its own input, with a gradient."""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import handle_torch_function

from sluice import _checks, _core
from sluice.torch import _meta, _operators
from sluice.torch._internals import bind_backward, increment_versions, is_exporting
from sluice.torch._operator import LIBRARY, traced_as


def directly(x: Tensor) -> Tensor:
    increment_versions((x,))
    return _core.silu(x, x)


class Overwritten(torch.autograd.Function):
    """Records that x is about to become silu(original), where `original` is a copy of it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, original: Tensor) -> Tensor:
        ctx.mark_dirty(x)
        ctx.save_for_backward(original)
        return x

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
        return _operators.silu_backward(*ctx.saved_tensors, dy), None


bind_backward(Overwritten)


def recorded(x: Tensor) -> Tensor:
    # Autograd refuses a leaf only after a Function has run, so the writing comes later.
    x = Overwritten.apply(x, x.clone())
    values = x.data
    _core.silu(values, values)
    return x


def overwrite(x: Tensor) -> None:
    directly(x)


# Inductor writes in place only for an operator that does so itself, in whatever layout it has.
LIBRARY.define(
    "overwrite_with_silu(Tensor(a!) x) -> ()",
    tags=(torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout),
)
LIBRARY.impl("overwrite_with_silu", overwrite, "CompositeExplicitAutograd")


@torch.library.register_fake("sluice::overwrite_with_silu", lib=LIBRARY)
def check(x: Tensor) -> None:
    _meta.unary(x)


def call(x: Tensor) -> Tensor:
    """What a graph from torch.fx.symbolic_trace holds."""
    return silu_(x)


def dispatched(x: Tensor) -> Tensor:
    if isinstance(x, torch.fx.Proxy):
        return handle_torch_function(call, (x,), x)
    if not isinstance(x, Tensor):
        _checks.refuse_type("x", x, "a tensor")
    # Backward needs the old values. A transform hides that it is coming, and a trace cannot know.
    may_need_gradient = torch.is_grad_enabled() or torch.jit.is_tracing() or is_exporting()
    return x.copy_(_operators.silu(x.clone() if may_need_gradient else x))


def compiled(x: Tensor) -> Tensor:
    if torch.is_grad_enabled() or type(x) is not Tensor or is_exporting():
        return dispatched(x)
    torch.ops.sluice.overwrite_with_silu(x)
    return x


silu_ = traced_as(
    compiled, _core.make_router(directly, recorded, dispatched, tensors=(0,), alike=0, arity=1)
)
