"""Tells DTensor that the operators run on each shard alone."""

from functools import partial
from typing import Any

import torch
from torch.distributed.tensor import Partial, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

Strategies = list[tuple[list[Any], list[Any]]]  # placements of the results, and of the arguments


def elementwise(results: int, *arguments: Any) -> Strategies:
    return [
        (
            [placement] * results,
            [placement if hasattr(a, "placements") else None for a in arguments],
        )
        for placement in (Replicate(), *map(Shard, range(arguments[0].ndim)))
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


ops = torch.ops.sluice
for op in (ops.silu, ops.silu_backward, ops.swish, ops.swish_backward, ops.swiglu):
    register_sharding(op.default)(partial(elementwise, 1))
register_sharding(ops.swiglu_backward.default)(partial(elementwise, 2))
register_sharding([ops.learnable_swish.default, ops.learnable_swish_backward.default])(learnable)
