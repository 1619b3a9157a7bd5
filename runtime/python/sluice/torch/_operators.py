"""The operators of torch.ops.sluice. Calling one runs its kernel.

The body of each is its formula, for exported programs that run without Sluice. A formula works in
float32 and rounds once, but it lacks the kernels' care at the ends of the range.
"""

from array import array
from collections.abc import Sequence
from math import inf
from typing import Any

import torch
from torch import Tensor

from sluice import _checks
from sluice.torch import _meta
from sluice.torch._operator import operator

Gating = Sequence[float]
PAIR = "(Tensor, Tensor)"
GATED = "Tensor gate, Tensor up, float[] gating"
PACKED = "Tensor gate_up, float[] gating, int step"


def as_betas(beta: Any) -> Any:
    if not isinstance(beta, (Tensor, torch.fx.Proxy)):
        _checks.refuse_type("beta", beta, "a number or a tensor")
    if isinstance(beta, Tensor) and beta.ndim == 1 and beta.dtype == torch.float32:
        return beta
    return torch.atleast_1d(beta).float()


def as_quantized_dtype(dtype: Any) -> torch.dtype:
    return getattr(torch, _checks.DTYPE_NAMES[_checks.quantized_code(dtype) - 1])


# ---- SiLU and Swish


def slope(t: Tensor) -> Tensor:
    return torch.sigmoid(t) * (1 + t * torch.sigmoid(-t))


@operator("(Tensor x, float beta, Tensor dy) -> Tensor", _meta.derivative)
def swish_second_derivative(x: Tensor, beta: float, dy: Tensor) -> Tensor:
    t = beta * x.float()
    s, rest = torch.sigmoid(t), torch.sigmoid(-t)
    return (beta * s * rest * (2 + t * (rest - s)) * dy).to(x.dtype)


@operator("(Tensor x, float beta, Tensor dy) -> Tensor", _meta.derivative)
def swish_backward(x: Tensor, beta: float, dy: Tensor) -> Tensor:
    return (slope(beta * x.float()) * dy).to(x.dtype)


@operator("(Tensor x, float beta) -> Tensor", _meta.unary, backward=swish_backward)
def swish(x: Tensor, beta: float) -> Tensor:
    wide = x.float()
    return (wide * torch.sigmoid(wide if beta == 1 else beta * wide)).to(x.dtype)


@operator("(Tensor x, Tensor dy) -> Tensor", _meta.derivative)
def silu_backward(x: Tensor, dy: Tensor) -> Tensor:
    return swish_backward(x, 1.0, dy)


@operator("(Tensor x) -> Tensor", _meta.unary, backward=silu_backward)
def silu(x: Tensor) -> Tensor:
    return swish(x, 1.0)


# ---- Swish with a beta for each channel


def along(x: Tensor, beta: Tensor, axis: int) -> Tensor:
    if beta.shape[0] == 1:
        return beta.reshape(())
    return beta.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))


@operator(f"(Tensor x, Tensor beta, int axis, Tensor dy) -> {PAIR}", _meta.learnable_backward)
def learnable_swish_backward(x: Tensor, beta: Tensor, axis: int, dy: Tensor) -> tuple[Tensor, ...]:
    wide, betas = x.float(), along(x, beta, axis)
    t = betas * wide
    dbeta = (wide * torch.sigmoid(t)) * (wide * torch.sigmoid(-t)) * dy
    return (slope(t) * dy).to(x.dtype), dbeta.sum_to_size(betas.shape).reshape(beta.shape)


@operator(
    "(Tensor x, Tensor beta, int axis) -> Tensor",
    _meta.learnable,
    backward=learnable_swish_backward,
)
def learnable_swish(x: Tensor, beta: Tensor, axis: int) -> Tensor:
    wide = x.float()
    return (wide * torch.sigmoid(along(x, beta, axis) * wide)).to(x.dtype)


# ---- SwiGLU


class Clamped:
    """The two factors of a gating in float32, and where its clamps stop a gradient."""

    def __init__(self, gate: Tensor, up: Tensor, gating: Gating) -> None:
        self.beta, self.gate_max, self.up_limit, offset = gating
        self.given_gate, self.given_up = gate, up = gate.float(), up.float()
        self.gate = gate if self.gate_max == inf else gate.clamp(max=self.gate_max)
        up = up if self.up_limit == inf else up.clamp(-self.up_limit, self.up_limit)
        self.up = up + offset if offset else up

    def through_gate(self, gradient: Tensor) -> Tensor:
        if self.gate_max == inf:
            return gradient
        return gradient.masked_fill(self.given_gate > self.gate_max, 0)

    def through_up(self, gradient: Tensor) -> Tensor:
        if self.up_limit == inf:
            return gradient
        return gradient.masked_fill(self.given_up.abs() > self.up_limit, 0)


@operator(f"({GATED}, Tensor dy) -> {PAIR}", _meta.gated_backward)
def swiglu_backward(gate: Tensor, up: Tensor, gating: Gating, dy: Tensor) -> tuple[Tensor, ...]:
    c = Clamped(gate, up, gating)
    dgate = c.through_gate(swish_backward(c.gate, c.beta, c.up * dy))
    return dgate.to(gate.dtype), c.through_up(swish(c.gate, c.beta) * dy).to(gate.dtype)


@operator(f"({GATED}) -> Tensor", _meta.gated, backward=swiglu_backward, promotes=True)
def swiglu(gate: Tensor, up: Tensor, gating: Gating) -> Tensor:
    c = Clamped(gate, up, gating)
    return (swish(c.gate, c.beta) * c.up).to(gate.dtype)


@operator(f"({GATED}, Tensor dy) -> (Tensor, Tensor, Tensor)", _meta.gated_backward_with_result)
def swiglu_backward_with_result(
    gate: Tensor, up: Tensor, gating: Gating, dy: Tensor
) -> tuple[Tensor, ...]:
    return swiglu(gate, up, gating), *swiglu_backward(gate, up, gating, dy)


# ---- SwiGLU on one tensor: [gate... | up...] with a step of 1, or [gate, up, gate...] with 2


def halves(gate_up: Tensor, step: int) -> Sequence[Tensor]:
    if step == 2:
        return gate_up[..., ::2], gate_up[..., 1::2]
    width = gate_up.shape[-1] // 2
    return gate_up[..., :width], gate_up[..., width:]


@operator(f"({PACKED}, Tensor dy) -> Tensor", _meta.packed_backward)
def packed_swiglu_backward(gate_up: Tensor, gating: Gating, step: int, dy: Tensor) -> Tensor:
    gradients = swiglu_backward(*halves(gate_up, step), gating, dy)
    return torch.stack(gradients, -2 if step == 1 else -1).flatten(-2)


@operator(f"({PACKED}) -> Tensor", _meta.packed, backward=packed_swiglu_backward)
def packed_swiglu(gate_up: Tensor, gating: Gating, step: int) -> Tensor:
    return swiglu(*halves(gate_up, step), gating)


@operator(f"({PACKED}, Tensor dy) -> {PAIR}", _meta.packed_backward_with_result)
def packed_swiglu_backward_with_result(
    gate_up: Tensor, gating: Gating, step: int, dy: Tensor
) -> tuple[Tensor, ...]:
    return packed_swiglu(gate_up, gating, step), packed_swiglu_backward(gate_up, gating, step, dy)


# ---- Quantised


@operator(
    "(Tensor x, str dtype, float x_scale, int x_zero, float y_scale, int y_zero, float beta)"
    " -> Tensor",
    _meta.looked_up,
)
def lookup(
    x: Tensor, dtype: str, x_scale: float, x_zero: int, y_scale: float, y_zero: int, beta: float
) -> Tensor:
    """In float64, since a table is exact."""
    x_scale, y_scale, beta = array("f", (x_scale, y_scale, beta))
    real = (x.double() - x_zero) * x_scale
    codes = (real * torch.sigmoid(beta * real) / y_scale).round() + y_zero
    return codes.clamp(torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max).to(x.dtype)


def quantized(quotient: Tensor, dtype: torch.dtype) -> Tensor:
    if dtype == torch.int8:
        return quotient.nan_to_num(0).round().clamp(-128, 127).to(dtype)
    return quotient.clamp(-448, 448).to(dtype)


@operator(f"({GATED}, ScalarType dtype, float scale) -> Tensor", _meta.codes, promotes=True)
def swiglu_quantize_static(
    gate: Tensor, up: Tensor, gating: Gating, dtype: torch.dtype, scale: float
) -> Tensor:
    return quantized(swiglu(gate.float(), up.float(), gating) / scale, dtype)


@operator(
    f"({GATED}, ScalarType dtype, int group, bool power_of_two) -> {PAIR}",
    _meta.codes_and_scales,
    promotes=True,
)
def swiglu_quantize_dynamic(
    gate: Tensor, up: Tensor, gating: Gating, dtype: torch.dtype, group: int, power_of_two: bool
) -> tuple[Tensor, ...]:
    y = swiglu(gate.float(), up.float(), gating)
    cols = y.shape[-1]
    count, width = (_checks.scales_shape(y, group)[-1], group or max(cols, 1))
    groups = torch.nn.functional.pad(y, (0, count * width - cols)).unflatten(-1, (count, width))
    scales = groups.abs().amax(-1).clamp(min=1e-10) / (127 if dtype == torch.int8 else 448)
    if power_of_two:
        scales = 2 ** scales.double().log2().ceil().float()
    quotient = (groups / scales[..., None]).flatten(-2)[..., :cols]
    return quantized(quotient, dtype).contiguous(), scales
