"""Rules for torch.vmap: a whole batch is one call of the kernel, unless it may hold experts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sluice._core import Error
from sluice.torch._operator import LIBRARY, OPERATORS, Operator, as_tuple


def batch_first(size: int, argument: Any, dim: Any) -> Any:
    if not isinstance(argument, Tensor):
        return argument
    return argument.expand(size, *argument.shape) if dim is None else argument.movedim(dim, 0)


def learnable(operator: Operator, x: Tensor, beta: Tensor, axis: int, *dy: Tensor) -> list[Tensor]:
    """The channels of every sample become channels of their own."""
    if beta.shape[1] == 1:
        y, *dbeta = as_tuple(operator.op(x, beta.flatten(), 0, *dy))
    else:
        if not -x.ndim < axis < x.ndim - 1:
            raise Error(f"there is no axis {axis} in {tuple(x.shape[1:])}")
        axis += axis >= 0
        folded = [tensor.movedim(axis, 1).flatten(0, 1) for tensor in (x, *dy)]
        y, *dbeta = as_tuple(operator.op(folded[0], beta.flatten(), 0, *folded[1:]))
        y = y.unflatten(0, beta.shape).movedim(1, axis)
    return [y, *(gradient.view(beta.shape) for gradient in dbeta)]


def sample_by_sample(operator: Operator, arguments: Sequence[Any]) -> tuple[Any, ...]:
    """Each has its own counts, scales and padding."""
    if arguments[0].shape[0] == 0:
        sample = (a.new_empty(a.shape[1:]) if isinstance(a, Tensor) else a for a in arguments)
        return tuple(y if y is None else y[None][:0] for y in as_tuple(operator.meta(*sample)))
    samples = [
        as_tuple(operator.op(*(a[k] if isinstance(a, Tensor) else a for a in arguments)))
        for k in range(arguments[0].shape[0])
    ]
    return tuple(None if ys[0] is None else torch.stack(ys) for ys in zip(*samples, strict=True))


def rule(operator: Operator, info: Any, dims: Sequence[Any], *given: Any) -> tuple[Any, Any]:
    arguments = [batch_first(info.batch_size, *pair) for pair in zip(given, dims, strict=True)]
    if operator.takes_experts:
        results = sample_by_sample(operator, arguments)
    elif operator.uses_last_axis and arguments[0].ndim == 1:
        raise Error(f"{operator.name} works along the last axis, but the samples have no axes")
    elif "axis" in operator.names:
        results = tuple(learnable(operator, *arguments))
    else:
        results = as_tuple(operator.op(*arguments))
    result_dims = tuple(None if result is None else 0 for result in results)
    return (results, result_dims) if len(results) > 1 else (results[0], 0)


def register() -> None:
    for operator in OPERATORS.values():
        torch.library.register_vmap(operator.op, partial(rule, operator), lib=LIBRARY)
