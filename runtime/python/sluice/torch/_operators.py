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

from sluice import _checks, _formats
from sluice._core import Error
from sluice.torch import _experts, _meta, _quantizing
from sluice.torch._operator import operator

Gating = Sequence[float]
PAIR = "(Tensor, Tensor)"
GATED = "Tensor gate, Tensor up, float[] gating"
PACKED = "Tensor gate_up, float[] gating, int step"
TENSOR_TYPES = (Tensor, torch.fx.Proxy)


def as_betas(beta: Any) -> Any:
    if not isinstance(beta, TENSOR_TYPES):
        _checks.refuse_type("beta", beta, "a number or a tensor")
    if isinstance(beta, Tensor) and beta.ndim == 1 and beta.dtype == torch.float32:
        return beta
    return torch.atleast_1d(beta).float()


def as_scale(scale: Tensor, gate: Tensor) -> Tensor:
    is_ready = isinstance(scale, Tensor) and scale.dtype == torch.float32
    if is_ready and not scale.requires_grad and scale.device == gate.device:
        return scale
    return scale.detach().to(gate.device, torch.float32)


def as_dtype(dtype: Any) -> Any:
    if dtype is None or isinstance(dtype, (torch.dtype, torch.fx.Proxy)):
        return dtype
    name = _formats.name_of(dtype)
    if name not in _checks.FLOATING:
        raise Error(f"dtype is float32, float16 or bfloat16, not {name}")
    return getattr(torch, name)


def as_quantized_dtype(dtype: Any) -> torch.dtype:
    name = _formats.name_of(dtype)
    if name not in _formats.FORMATS:
        _checks.refuse_format(name)
    return getattr(torch, name)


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


def joined(pair: Sequence[Tensor], step: int) -> Tensor:
    return torch.stack(pair, -2 if step == 1 else -1).flatten(-2)


@operator(f"({PACKED}, Tensor dy) -> Tensor", _meta.packed_backward)
def packed_swiglu_backward(gate_up: Tensor, gating: Gating, step: int, dy: Tensor) -> Tensor:
    return joined(swiglu_backward(*halves(gate_up, step), gating, dy), step)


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


@operator(f"({GATED}, ScalarType dtype, float scale) -> Tensor", _meta.codes, promotes=True)
def swiglu_quantize_static(
    gate: Tensor, up: Tensor, gating: Gating, dtype: torch.dtype, scale: float
) -> Tensor:
    return _quantizing.rounded(swiglu(gate.float(), up.float(), gating) / scale, dtype)


@operator(
    f"({GATED}, ScalarType dtype, int group, bool power_of_two) -> {PAIR}",
    _meta.codes_and_scales,
    promotes=True,
)
def swiglu_quantize_dynamic(
    gate: Tensor, up: Tensor, gating: Gating, dtype: torch.dtype, group: int, power_of_two: bool
) -> tuple[Tensor, ...]:
    y = swiglu(gate.float(), up.float(), gating)
    return _quantizing.by_groups(y, _checks.dtype_name(dtype), group, power_of_two, None)


# ---- SwiGLU for experts. With a step other than 0, `up` is None and `gate` holds both

EXPERTS = "Tensor gate, Tensor? up, Tensor? weights, Tensor? counts"


def live_factors(
    gate: Tensor, up: Tensor | None, weights: Tensor | None, counts: Tensor | None, step: int
) -> list[Tensor]:
    """Gate, up and a column of weights in float32, with zeros for whatever dead rows hold."""
    pair = halves(gate, step) if up is None else (gate, up)
    column = gate.new_ones(()) if weights is None else weights[..., None]
    return [_experts.zero_dead_rows(factor.float(), counts) for factor in (*pair, column)]


@operator(
    f"({EXPERTS}, float[] gating, int step, Tensor dy) -> (Tensor, Tensor, Tensor)",
    _meta.fused_backward,
)
def fused_swiglu_backward(
    gate: Tensor,
    up: Tensor | None,
    weights: Tensor | None,
    counts: Tensor | None,
    gating: Gating,
    step: int,
    dy: Tensor,
) -> tuple[Tensor | None, ...]:
    """The gradient of an operand that is None is None."""
    *pair, column = live_factors(gate, up, weights, counts, step)
    dy = _experts.zero_dead_rows(dy.float(), counts)
    dgate, dup = (each.to(gate.dtype) for each in swiglu_backward(*pair, gating, dy * column))
    dweights = None if weights is None else (swiglu(*pair, gating) * dy).sum(-1)
    if up is None:
        return joined((dgate, dup), step), None, dweights
    return dgate, dup, dweights


def fused_gradients(*arguments: Any) -> tuple[Tensor | None, ...]:
    """The kernel takes dy in gate's type, whatever the result's was. Counts have no gradient."""
    gate, *rest, _, dy = arguments
    return *fused_swiglu_backward(gate, *rest, dy.to(gate.dtype)), None


@operator(
    f"({EXPERTS}, float[] gating, int step, ScalarType? dtype) -> Tensor",
    _meta.fused,
    backward=fused_gradients,
    promotes=True,
)
def fused_swiglu(
    gate: Tensor,
    up: Tensor | None,
    weights: Tensor | None,
    counts: Tensor | None,
    gating: Gating,
    step: int,
    dtype: torch.dtype | None,
) -> Tensor:
    *pair, column = live_factors(gate, up, weights, counts, step)
    y = _experts.zero_dead_rows(swiglu(*pair, gating) * column, counts)
    return y.to(dtype or gate.dtype).contiguous()


@operator(
    "(Tensor gate, Tensor up, Tensor? weights, Tensor? counts, Tensor? scale_tensor,"
    " float[] gating, str format, float? scale, int group, bool power_of_two, str scale_layout)"
    f" -> {PAIR}",
    _meta.fused_quantize,
    promotes=True,
)
def fused_swiglu_quantize(
    gate: Tensor,
    up: Tensor,
    weights: Tensor | None,
    counts: Tensor | None,
    scale_tensor: Tensor | None,
    gating: Gating,
    format: str,
    scale: float | None,
    group: int,
    power_of_two: bool,
    scale_layout: str,
) -> tuple[Tensor, Tensor | None]:
    """Where a given scale is the only one, the second result is None."""
    y = fused_swiglu(gate.float(), up.float(), weights, counts, gating, 0, None)
    given: Any = scale
    if scale_tensor is not None:
        given = scale_tensor.reshape(() if counts is None else (-1, 1, 1))
    if given is not None and format not in _formats.BLOCK_FORMATS:
        return _quantizing.rounded(y / given, getattr(torch, format)), None
    group = group or _formats.FORMATS[format].groups[0]
    codes, scales = _quantizing.by_groups(y, format, group, power_of_two, given)
    scales = _experts.zero_dead_rows(scales, counts)
    return codes, _experts.laid_out(scales, counts, scale_layout, scales.itemsize)
