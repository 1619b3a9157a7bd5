"""Rules for nested tensors, in both of PyTorch's layouts."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import torch
from torch import Tensor

from sluice import _checks
from sluice._core import Error
from sluice.torch._internals import JaggedTensor, structure_of_jagged
from sluice.torch._operator import LIBRARY, OPERATORS, Function, Operator, as_tuple


def without_batch_axis(operator: Operator, given: Sequence[Any]) -> list[Any]:
    """Counted from the end, an axis stays the same when the first one goes."""
    rank = given[0].ndim
    return [
        a % rank - rank if n == "axis" else a for n, a in zip(operator.names, given, strict=True)
    ]


def on_jagged(operator: Operator, cls: type, op: Any, types: Any, given: Any, named: Any) -> Any:
    """One call of the kernel, on the values of the whole batch."""
    first, arguments = given[0], without_batch_axis(operator, given)
    for k, name in enumerate(operator.names):
        if k in operator.tensors and name != "beta":
            if given[k].shape[:-1] != first.shape[:-1]:
                _checks.alike(operator.names[0], first, name, given[k])
            arguments[k] = given[k].values()
    results = [*as_tuple(op(*arguments))]
    # dbeta is dense.
    for k in range(1 if "axis" in operator.names else len(results)):
        results[k] = JaggedTensor(results[k], **structure_of_jagged(first))
    return tuple(results) if len(results) > 1 else results[0]


def on_strided(operator: Operator, *arguments: Any) -> Any:
    """One call for each member."""
    members = zip(*(arguments[k].unbind() for k in operator.tensors), strict=True)
    results = []
    for member in members:
        tensors = iter(member)
        results.append(
            operator.op(*(next(tensors) if isinstance(a, Tensor) else a for a in arguments))
        )
    if operator.results == 1:
        return torch.nested.as_nested_tensor(results)
    return tuple(torch.nested.as_nested_tensor(each) for each in zip(*results, strict=True))


def differentiate(operator: Operator, otherwise: Function, *arguments: Any) -> Any:
    """Older PyTorch lets no autograd Function take the strided layout."""
    if arguments[0].is_nested and arguments[0].layout == torch.strided:
        return on_strided(operator, *arguments)
    return otherwise(*arguments)


def refuse(*_: Any) -> NoReturn:
    raise Error(
        "a nested tensor takes no weights, counts, narrower dtype or block format, and when "
        "quantised, no out, scale layout or tensor as its scale"
    )


def register() -> None:
    for name, operator in OPERATORS.items():
        rule: Function = refuse if operator.takes_experts else partial(on_jagged, operator)
        torch.library.register_torch_dispatch(operator.op, JaggedTensor, rule, lib=LIBRARY)
        if "axis" not in operator.names:
            rule = refuse if operator.takes_experts else partial(on_strided, operator)
            for key in ("NestedTensorCPU", "NestedTensorCUDA"):
                LIBRARY.impl(name, rule, key)
            if operator.has_derivatives and not operator.takes_experts:
                operator.differentiable = partial(differentiate, operator, operator.differentiable)
