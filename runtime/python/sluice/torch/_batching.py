"""Rules for torch.vmap: a whole batch is one call of the kernel."""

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


def rule(operator: Operator, info: Any, dims: Sequence[Any], *given: Any) -> tuple[Any, Any]:
    arguments = [batch_first(info.batch_size, *pair) for pair in zip(given, dims, strict=True)]
    if operator.uses_last_axis and arguments[0].ndim == 1:
        raise Error(f"{operator.name} works along the last axis, but the samples have no axes")
    if "axis" in operator.names:
        results = tuple(learnable(operator, *arguments))
    else:
        results = as_tuple(operator.op(*arguments))
    return (results, (0,) * len(results)) if len(results) > 1 else (results[0], 0)


def register() -> None:
    for operator in OPERATORS.values():
        torch.library.register_vmap(operator.op, partial(rule, operator), lib=LIBRARY)
