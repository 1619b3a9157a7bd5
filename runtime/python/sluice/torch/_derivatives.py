"""Derivatives of every order and in both modes, for calls that go through the dispatcher.

Like those of PyTorch's own operators they act below torch.func's transforms, one level at a time,
so that they also hold inside compiled and exported programs.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from sluice.torch import _operators as ops
from sluice.torch._internals import enable_single_level_autograd_function
from sluice.torch._operator import OPERATORS, Function, Operator, as_tuple, has_tangent

# An elementwise operator's Jacobian: for each result, and each tensor argument, what multiplies a
# tensor by that partial derivative. None stands for zero.
Partials = Sequence[Sequence[Callable[[Tensor], Tensor] | None]]


def of_silu(x: Tensor) -> Partials:
    return [[partial(ops.silu_backward, x)]]


def of_swish(x: Tensor, beta: float) -> Partials:
    return [[partial(ops.swish_backward, x, beta)]]


def of_swish_backward(x: Tensor, beta: float, dy: Tensor) -> Partials:
    def by_x(v: Tensor) -> Tensor:
        return ops.swish_second_derivative(x.float(), beta, v.float() * dy).to(x.dtype)

    return [[by_x, partial(ops.swish_backward, x, beta)]]


def of_swiglu(gate: Tensor, up: Tensor, gating: ops.Gating) -> Partials:
    both = partial(ops.swiglu_backward, gate, up, gating)
    return [[lambda v: both(v)[0], lambda v: both(v)[1]]]


def of_swiglu_backward(gate: Tensor, up: Tensor, gating: ops.Gating, dy: Tensor) -> Partials:
    c = ops.Clamped(gate, up, gating)

    def twice_by_gate(v: Tensor) -> Tensor:
        product = ops.swish_second_derivative(c.gate, c.beta, c.up * dy * v)
        return c.through_gate(product).to(gate.dtype)

    def by_each(v: Tensor) -> Tensor:
        product = ops.swish_backward(c.gate, c.beta, v.float() * dy)
        return c.through_gate(c.through_up(product)).to(gate.dtype)

    ((by_gate, by_up),) = of_swiglu(gate, up, gating)
    return [[twice_by_gate, by_each, by_gate], [by_each, None, by_up]]


def dot(partials: Sequence[Function | None], vector: Sequence[Tensor | None]) -> Tensor | None:
    terms = [p(v) for p, v in zip(partials, vector, strict=True) if p is not None and v is not None]
    return sum(terms[1:], terms[0]) if terms else None


def make_level(operator: Operator, partials_of: Function | None) -> Function:
    """Records the operator in the graph of the current level, and lets lower levels see it."""

    def restored(ctx: Any, tensors: Sequence[Tensor]) -> list[Any]:
        remaining = iter(tensors)
        return [
            next(remaining) if k in operator.tensors else a for k, a in enumerate(ctx.constants)
        ]

    def forward(ctx: Any, grad_was_enabled: bool, *arguments: Any) -> Any:
        tensors = [arguments[k] for k in operator.tensors]
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.constants = [None if isinstance(a, Tensor) else a for a in arguments]
        ctx.set_materialize_grads(False)
        # A Function turns both modes off; leaving inference mode turns the forward one on.
        with torch.inference_mode(False), torch.set_grad_enabled(grad_was_enabled):
            return operator.below_autograd(*arguments)

    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        arguments = restored(ctx, ctx.saved_tensors)
        gradients: list[Tensor | None] = [None] * len(arguments)
        if operator.backward is None:
            assert partials_of is not None
            columns = zip(*partials_of(*arguments), strict=True)
            for k, column in zip(operator.tensors, columns, strict=True):
                gradients[k] = dot(column, cotangents) if ctx.needs_input_grad[1 + k] else None
        elif cotangents[0] is not None:
            gradients[: len(operator.tensors)] = as_tuple(
                operator.backward(*arguments, *cotangents)
            )
        return None, *gradients

    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> Any:
        assert partials_of is not None
        grad_is_enabled = torch.is_grad_enabled()
        with torch.inference_mode(False), torch.set_grad_enabled(grad_is_enabled):
            primals = [unpack_dual(tensor).primal for tensor in ctx.saved_tensors]
            # A tangent may have another type than its primal.
            given = [tangents[k] for k in operator.tensors]
            vector = [t if t is None else t.to(primals[0].dtype) for t in given]
            sums = [dot(row, vector) for row in partials_of(*restored(ctx, primals))]
            return tuple(torch.zeros_like(primals[0]) if s is None else s for s in sums)

    rules: list[Function] = [forward, backward, jvp]
    methods = {rule.__name__: staticmethod(rule) for rule in rules}
    # A Function proper would hand itself back to the transforms.
    level: Any = type(f"sluice_{operator.name}", torch.autograd.Function.__bases__, methods)

    def differentiable(*arguments: Any) -> Any:
        with enable_single_level_autograd_function():
            return level.apply(torch.is_grad_enabled(), *arguments)

    return differentiable


def with_derivatives_of_formula(operator: Operator, *arguments: Any) -> Any:
    """The values are still the kernel's."""
    values = operator.op(*(a.detach() if isinstance(a, Tensor) else a for a in arguments))
    pairs = zip(as_tuple(values), as_tuple(operator.formula(*arguments)), strict=True)
    results = tuple(
        y if y is None else value - (y.detach() - y).nan_to_num(0) for value, y in pairs
    )
    return results if len(results) > 1 else results[0]


def reverse_mode_or(other: Function, operator: Operator) -> Function:
    if operator.backward is None:
        return other
    reverse = make_level(operator, None)

    def differentiable(*arguments: Any) -> Any:
        tensors = [arguments[k] for k in operator.tensors]
        return (other if has_tangent(tensors) else reverse)(*arguments)

    return differentiable


PARTIALS: dict[str, Function] = {
    "silu": of_silu,
    "silu_backward": lambda x, dy: of_swish_backward(x, 1.0, dy),
    "swish": of_swish,
    "swish_backward": of_swish_backward,
    "swiglu": of_swiglu,
    "swiglu_backward": of_swiglu_backward,
}
# Their formulas only rearrange other kernels.
COMPOSED = (
    "swiglu_backward_with_result",
    "packed_swiglu",
    "packed_swiglu_backward",
    "packed_swiglu_backward_with_result",
)
# No kernel gives a third derivative, or a second one by beta or by a routing weight.
BEYOND_THE_KERNELS = (
    "swish_second_derivative",
    "learnable_swish",
    "learnable_swish_backward",
    "fused_swiglu",
    "fused_swiglu_backward",
)


def register() -> None:
    for name, each in OPERATORS.items():
        if name in PARTIALS:
            each.differentiable = make_level(each, PARTIALS[name])
        elif name in COMPOSED:
            each.differentiable = reverse_mode_or(each.formula, each)
        elif name in BEYOND_THE_KERNELS:
            each.differentiable = reverse_mode_or(partial(with_derivatives_of_formula, each), each)
