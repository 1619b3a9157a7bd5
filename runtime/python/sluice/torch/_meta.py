"""What each kernel checks and returns, without its values."""

from typing import Any

import torch
from torch import Tensor, empty_like

from sluice import _checks, _formats


def unary(x: Tensor, *_: Any) -> Tensor:
    _checks.floating("x", x)
    return empty_like(x)


def derivative(x: Tensor, *rest: Any) -> Tensor:
    _checks.alike("x", x, "dy", rest[-1])
    return unary(x)


def learnable(x: Tensor, beta: Tensor, axis: int) -> Tensor:
    _checks.channel_axis(x, beta, axis)
    return unary(x)


def learnable_backward(x: Tensor, beta: Tensor, axis: int, dy: Tensor) -> tuple[Tensor, Tensor]:
    _checks.alike("x", x, "dy", dy)
    return learnable(x, beta, axis), beta.new_empty(beta.shape)


def gated(gate: Tensor, up: Tensor, *_: Any) -> Tensor:
    _checks.floating("gate", gate)
    _checks.alike("gate", gate, "up", up)
    return empty_like(gate)


def gated_backward(gate: Tensor, up: Tensor, _: Any, dy: Tensor) -> tuple[Tensor, Tensor]:
    _checks.alike("gate", gate, "dy", dy)
    return gated(gate, up), empty_like(up)


def gated_backward_with_result(gate: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    return empty_like(gate), *gated_backward(gate, *rest)


def packed(gate_up: Tensor, _: Any, step: int) -> Tensor:
    _checks.floating("gate_up", gate_up)
    return gate_up.new_empty(_checks.half_shape(gate_up, step))


def packed_backward(gate_up: Tensor, *rest: Any) -> Tensor:
    return packed_backward_with_result(gate_up, *rest)[1]


def packed_backward_with_result(
    gate_up: Tensor, gating: Any, step: int, dy: Tensor
) -> tuple[Tensor, Tensor]:
    _checks.like_half(gate_up, "dy", dy)
    return packed(gate_up, gating, step), gate_up.new_empty(gate_up.shape)


def looked_up(x: Tensor, dtype: str, *_: Any) -> Tensor:
    _checks.fits_table(x, dtype)
    return empty_like(x)


def codes(gate: Tensor, up: Tensor, gating: Any, dtype: torch.dtype, *_: Any) -> Tensor:
    _checks.quantized_code(dtype)
    return gate.new_empty(gated(gate, up).shape, dtype=dtype)


def codes_and_scales(
    gate: Tensor, up: Tensor, gating: Any, dtype: torch.dtype, group: int, _: bool
) -> tuple[Tensor, Tensor]:
    scales = gate.new_empty(_checks.scales_shape(gate, group), dtype=torch.float32)
    return codes(gate, up, gating, dtype), scales


def dtype_of(code: int) -> torch.dtype:
    return getattr(torch, _checks.DTYPE_NAMES[code - 1])


def fused(
    gate: Tensor, up: Any, weights: Any, counts: Any, gating: Any, step: int, dtype: Any = None
) -> Tensor:
    if step == 0 and up is None:
        _checks.refuse_type("up", up, "a tensor")
    y = packed(gate, gating, step) if step else gated(gate, up)
    if weights is not None:
        _checks.fits_weights(gate, weights)
    if counts is not None:
        _checks.fits_counts(gate, counts)
    code = _formats.result_code(_checks.dtype_code("gate", gate.dtype), dtype or gate.dtype)
    return gate.new_empty(y.shape, dtype=dtype_of(code))


def fused_backward(
    gate: Tensor, up: Any, weights: Any, counts: Any, gating: Any, step: int, dy: Tensor
) -> tuple[Tensor | None, ...]:
    fused(gate, up, weights, counts, gating, step)
    if step:
        _checks.like_half(gate, "dy", dy)
    else:
        _checks.alike("gate", gate, "dy", dy)
    dweights = None if weights is None else gate.new_empty(weights.shape, dtype=torch.float32)
    return gate.new_empty(gate.shape), None if step else gate.new_empty(gate.shape), dweights


def fused_quantize(
    gate: Tensor, up: Tensor, weights: Any, counts: Any, scale_tensor: Any, gating: Any, *rest: Any
) -> tuple[Tensor, Tensor | None]:
    name, scale, group, power_of_two, layout = rest
    has_scale = scale is not None or scale_tensor is not None
    recipe = _formats.recipe(name, has_scale, int(group), power_of_two, layout)
    fused(gate, up, weights, counts, gating, 0)
    if scale_tensor is not None:
        _checks.fits_scale(scale_tensor, counts)
    if not recipe.scales:
        return gate.new_empty(gate.shape, dtype=dtype_of(recipe.codes)), None
    *rows, _ = _checks.scales_shape(gate, 0)
    cols, codes_dtype, dtype = gate.shape[-1], dtype_of(recipe.codes), dtype_of(recipe.scales)
    width = (cols + 1) // 2 if codes_dtype == torch.uint8 else cols
    groups = _checks.group_count(cols, recipe.group)
    shape = (*rows, groups)
    if layout != "row_major":
        experts, each = _formats.experts_and_rows(gate, counts)
        each, groups = _formats.padded(each, groups, layout, dtype.itemsize)
        shape = (*experts, each * groups)
    return gate.new_empty((*rows, width), dtype=codes_dtype), gate.new_empty(shape, dtype=dtype)
