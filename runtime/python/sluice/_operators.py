"""Registers torch.ops.sluice: kernels, shapes, gradients and shardings."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.library import custom_op

from sluice import _calls, _core, _tensors


@custom_op("sluice::silu", mutates_args=())
def silu(x: Tensor) -> Tensor:
    return _calls.with_one_result(_tensors, _core.silu, (x,), None)


@custom_op("sluice::silu_backward", mutates_args=())
def silu_backward(x: Tensor, dy: Tensor) -> Tensor:
    return _calls.with_one_result(_tensors, _core.silu_backward, (x, dy), None)


@custom_op("sluice::swish", mutates_args=())
def swish(x: Tensor, beta: float) -> Tensor:
    return _calls.with_one_result(_tensors, _core.swish, (x,), None, beta)


@custom_op("sluice::swish_backward", mutates_args=())
def swish_backward(x: Tensor, beta: float, dy: Tensor) -> Tensor:
    return _calls.with_one_result(_tensors, _core.swish_backward, (x, dy), None, beta)


@custom_op("sluice::swiglu", mutates_args=())
def swiglu(gate: Tensor, up: Tensor, gating: Sequence[float]) -> Tensor:
    return _calls.with_one_result(_tensors, _core.swiglu, (gate, up), None, gating)


@custom_op("sluice::swiglu_backward", mutates_args=())
def swiglu_backward(
    gate: Tensor, up: Tensor, gating: Sequence[float], dy: Tensor
) -> tuple[Tensor, Tensor]:
    return _calls.swiglu_backward(_tensors, (gate, up, dy), gating)


@custom_op("sluice::learnable_swish", mutates_args=())
def learnable_swish(x: Tensor, beta: Tensor, axis: int) -> Tensor:
    return _calls.learnable_swish(_tensors, x, beta, axis)


@custom_op("sluice::learnable_swish_backward", mutates_args=())
def learnable_swish_backward(
    x: Tensor, beta: Tensor, axis: int, dy: Tensor
) -> tuple[Tensor, Tensor]:
    return _calls.learnable_swish_backward(_tensors, x, beta, axis, dy)


def pair(forward: Any, backward: Any, tensors: int) -> None:
    """`forward` takes `tensors` tensors and then constants; `backward` takes all those, and dy."""

    def save(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:tensors])
        ctx.constants = inputs[tensors:]

    def differentiate(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        gradients = backward(*ctx.saved_tensors, *ctx.constants, dy)
        return (*(gradients if tensors > 1 else (gradients,)), *(None for _ in ctx.constants))

    def like_inputs(*inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        gradients = tuple(map(torch.empty_like, inputs[:tensors]))
        return gradients if tensors > 1 else gradients[0]

    forward.register_fake(lambda x, *_: torch.empty_like(x))
    forward.register_autograd(differentiate, setup_context=save)
    backward.register_fake(like_inputs)


pair(silu, silu_backward, 1)
pair(swish, swish_backward, 1)
pair(swiglu, swiglu_backward, 2)
pair(learnable_swish, learnable_swish_backward, 2)

if torch.distributed.is_available():
    from sluice import _sharding  # noqa: F401 - it registers
