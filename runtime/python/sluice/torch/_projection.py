"""SwiGLU and then a linear layer, whose input is computed again in backward instead of saved."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from sluice import _core
from sluice._gating import Gating
from sluice.torch import _operators as ops
from sluice.torch._internals import is_exporting, is_in_dual_level, is_in_transform
from sluice.torch._operator import traced_as


def in_two_steps(
    gate: Tensor, up: Tensor | None, weight: Tensor, bias: Tensor | None, gating: Gating, step: int
) -> Tensor:
    y = ops.packed_swiglu(gate, gating, step) if up is None else ops.swiglu(gate, up, gating)
    return linear(y, weight, bias)


class SwiGLULinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        gate, up, weight, _, ctx.gating, ctx.step = arguments
        ctx.save_for_backward(gate, up, weight)
        return in_two_steps(*arguments)

    @staticmethod
    def backward(ctx: Any, doutput: Tensor) -> tuple[Tensor | None, ...]:
        gate, up, weight = ctx.saved_tensors
        # Autocast may be on now, though it was off in forward.
        dy = (doutput @ weight).to(gate.dtype)
        # Unless a second derivative will need dy, y takes its memory.
        out = None if torch.is_grad_enabled() else dy
        if up is None:
            y, dgate = ops.packed_swiglu_backward_with_result(gate, ctx.gating, ctx.step, dy, out)
            dup = None
        else:
            y, dgate, dup = ops.swiglu_backward_with_result(gate, up, ctx.gating, dy, out)
        count = y.shape[:-1].numel()
        rows = doutput.reshape(count, weight.shape[0])
        dweight = rows.t() @ y.reshape(count, weight.shape[1])
        return dgate, dup, dweight, rows.sum(0) if ctx.needs_input_grad[3] else None, None, None


def recorded(
    gate: Tensor, up: Tensor | None, weight: Tensor, bias: Tensor | None, gating: Gating, step: int
) -> Tensor:
    device = gate.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
    # A frozen layer does not save its input anyway.
    is_usual = weight.ndim == 2 and (bias is None or bias.ndim == 1) and gate.dtype == dtype
    if not weight.requires_grad or not is_usual:
        return in_two_steps(gate, up, weight, bias, gating, step)
    bias = bias if bias is None or weight.dtype == dtype else bias.to(dtype)
    return SwiGLULinear.apply(gate, up, weight.to(dtype), bias, gating, step)


def compiled(gate: Tensor, up: Tensor | None, weight: Tensor, *rest: Any) -> Tensor:
    is_plain = all(type(t) in (Tensor, torch.nn.Parameter) for t in (gate, weight))
    is_alike = up is None or (up is not gate and (up.shape, up.dtype) == (gate.shape, gate.dtype))
    # The Function has no rule but backward, and an exported program cannot hold it.
    is_watched = is_in_transform() or is_in_dual_level() or is_exporting()
    is_fused = is_plain and is_alike and torch.is_grad_enabled() and not is_watched
    return (recorded if is_fused else in_two_steps)(gate, up, weight, *rest)


router = _core.make_router(
    in_two_steps, recorded, in_two_steps, tensors=(0, 1, 2, 3), alike=2, arity=6
)
swiglu_linear = traced_as(compiled, router)
