"""Tells DTensor along which axes an operator runs on each shard alone."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

from torch.distributed.tensor import Partial, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from sluice._formats import BLOCK_FORMATS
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


def by_expert_or_row(operator: Operator, *arguments: Any) -> Strategies:
    named = dict(zip(operator.names, arguments, strict=True))
    if named["counts"] is not None:
        axes = 1
    else:
        axes = arguments[0].ndim - 1 if named.get("scale_layout", "row_major") == "row_major" else 0
    has_result = [True]
    if "dy" in named:
        has_result += [named["up"] is not None, named["weights"] is not None]
    elif "format" in named:
        has_scale = named["scale"] is not None or named["scale_tensor"] is not None
        has_result += [not has_scale or named["format"] in BLOCK_FORMATS]

    def of_argument(k: int, placement: Any) -> Any:
        if k not in operator.tensors or arguments[k] is None:
            return None
        is_single = operator.names[k] == "scale_tensor" and prod(arguments[k].shape) == 1
        return Replicate() if is_single else placement

    return [
        (
            [placement if is_given else None for is_given in has_result],
            [of_argument(k, placement) for k in range(len(arguments))],
        )
        for placement in (Replicate(), *map(Shard, range(axes)))
    ]


def register() -> None:
    for operator in OPERATORS.values():
        general = by_expert_or_row if operator.takes_experts else by_element_or_row
        rule = learnable if "axis" in operator.names else partial(general, operator)
        register_sharding(operator.op)(rule)
