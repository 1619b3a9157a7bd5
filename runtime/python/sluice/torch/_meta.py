"""What each kernel checks and returns, without its values."""

from typing import Any

import torch
from torch import Tensor, empty_like

from sluice import _checks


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
