"""Tells DTensor along which axes an operator runs on each shard alone."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from torch.distributed.tensor import Partial, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from sluice.torch._operator import OPERATORS, Operator

Strategies = list[tuple[list[Any], list[Any]]]  # placements of the results, and of the arguments


def splits_last_axis(operator: Operator, arguments: Sequence[Any]) -> bool:
    """Whether each shard of the last axis holds all that its results need."""
    if not operator.uses_last_axis:
        return True
    named, first = dict(zip(operator.names, arguments, strict=True)), arguments[0]
    together = 2 if named.get("step") == 2 else named.get("group")
    return bool(together and first.shape[-1] % (together * first.mesh.size()) == 0)


def by_element_or_row(operator: Operator, *arguments: Any) -> Strategies:
    axes = arguments[0].ndim - (0 if splits_last_axis(operator, arguments) else 1)
    return [
        (
            [placement] * operator.results,
            [placement if k in operator.tensors else None for k in range(len(arguments))],
        )
        for placement in (Replicate(), *map(Shard, range(axes)))
    ]


def learnable(x: Any, beta: Any, axis: int, *dy: Any) -> Strategies:
    # Placements of the data, of beta, and of beta's gradient.
    choices = [(Replicate(), Replicate(), Replicate())]
    for dim in range(x.ndim):
        splits_channels = beta.shape[0] > 1 and dim == axis % x.ndim
        choices.append(
            (Shard(dim), *((Shard(0), Shard(0)) if splits_channels else (Replicate(), Partial())))
        )
    return [
        ([data, dbeta], [data, betas, None, data]) if dy else ([data], [data, betas, None])
        for data, betas, dbeta in choices
    ]


def register() -> None:
    for operator in OPERATORS.values():
        rule = learnable if "axis" in operator.names else partial(by_element_or_row, operator)
        register_sharding(operator.op)(rule)
