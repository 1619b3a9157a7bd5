"""Registers torch.ops.sluice, and chooses for each call between it and the bare kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.library import custom_op

from sluice import _calls, _core, _tensors

# The dispatch keys that are on while no mode, tracer or function transform is.
ORDINARY_KEYS = (
    torch._C.DispatchKeySet(torch._C.DispatchKey.BackendSelect)
    .add(torch._C.DispatchKey.ADInplaceOrView)
    .raw_repr()
)


def is_watched(tensors: Sequence[Tensor]) -> bool:
    """Whether a compiler, a mode or a subclass must see the call."""
    if torch.compiler.is_compiling() or torch.overrides.has_torch_function(tensors):
        return True
    for tensor in tensors:
        if type(tensor) not in (Tensor, torch.nn.Parameter) or tensor.is_meta or tensor.is_neg():
            return True
    return bool(torch._C._dispatch_tls_local_include_set().raw_repr() & ~ORDINARY_KEYS)


class Operator:
    """`forward` takes `count` tensors and then constants; `backward` takes all those, and dy.

    A call that nothing watches skips PyTorch's dispatcher, which costs more than a row of work.
    """

    def __init__(
        self, forward: Callable[..., Tensor], backward: Callable[..., Any], count: int
    ) -> None:
        self.forward, self.backward, self.count = forward, backward, count
        self.forward_op, self.backward_op = (
            custom_op(f"sluice::{kernel.__name__}", kernel, mutates_args=())
            for kernel in (forward, backward)
        )
        self.forward_op.register_fake(lambda x, *_: torch.empty_like(x))
        self.backward_op.register_fake(self.like_inputs)
        self.forward_op.register_autograd(self.differentiate, setup_context=self.save)

        def forward_and_save(ctx: Any, *inputs: Any) -> Tensor:
            self.save(ctx, inputs)
            return forward(*inputs)

        methods = {
            "forward": staticmethod(forward_and_save),
            "backward": staticmethod(self.differentiate),
        }
        self.function: Any = type(f"sluice_{forward.__name__}", (torch.autograd.Function,), methods)

    def __call__(self, *inputs: Any) -> Tensor:
        # PyTorch would drop the tangents without a word.
        if forward_ad._current_level >= 0:
            raise NotImplementedError("Sluice has no forward-mode derivatives")
        tensors = inputs[: self.count]
        if is_watched(tensors):
            return self.forward_op(*inputs)
        if (tensors[0].requires_grad or tensors[-1].requires_grad) and torch.is_grad_enabled():
            return self.function.apply(*inputs)
        return self.forward(*inputs)

    def like_inputs(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        gradients = tuple(map(torch.empty_like, inputs[: self.count]))
        return gradients if self.count > 1 else gradients[0]

    def save(self, ctx: Any, inputs: Sequence[Any], output: Tensor | None = None) -> None:
        ctx.save_for_backward(*inputs[: self.count])
        ctx.constants = inputs[self.count :]

    def differentiate(self, ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        # Gradients are on only for a second derivative, which the operator refuses.
        needs_op = torch.is_grad_enabled() or is_watched((*saved, dy))
        gradients = (self.backward_op if needs_op else self.backward)(*saved, *ctx.constants, dy)
        return (*(gradients if self.count > 1 else (gradients,)), *(None for _ in ctx.constants))


def silu(x: Tensor) -> Tensor:
    return _calls.with_one_result(_tensors, _core.silu, (x,), None)


def silu_backward(x: Tensor, dy: Tensor) -> Tensor:
    return _calls.with_one_result(_tensors, _core.silu_backward, (x, dy), None)


def swish(x: Tensor, beta: float) -> Tensor:
    return _calls.with_one_result(_tensors, _core.swish, (x,), None, beta)


def swish_backward(x: Tensor, beta: float, dy: Tensor) -> Tensor:
    return _calls.with_one_result(_tensors, _core.swish_backward, (x, dy), None, beta)


def swiglu(gate: Tensor, up: Tensor, gating: Sequence[float]) -> Tensor:
    return _calls.with_one_result(_tensors, _core.swiglu, (gate, up), None, gating)


def swiglu_backward(
    gate: Tensor, up: Tensor, gating: Sequence[float], dy: Tensor
) -> tuple[Tensor, Tensor]:
    return _calls.swiglu_backward(_tensors, (gate, up, dy), gating)


def learnable_swish(x: Tensor, beta: Tensor, axis: int) -> Tensor:
    return _calls.learnable_swish(_tensors, x, beta, axis)


def learnable_swish_backward(
    x: Tensor, beta: Tensor, axis: int, dy: Tensor
) -> tuple[Tensor, Tensor]:
    return _calls.learnable_swish_backward(_tensors, x, beta, axis, dy)


SILU = Operator(silu, silu_backward, 1)
SWISH = Operator(swish, swish_backward, 1)
SWIGLU = Operator(swiglu, swiglu_backward, 2)
LEARNABLE_SWISH = Operator(learnable_swish, learnable_swish_backward, 2)

if torch.distributed.is_available():
    from sluice import _sharding  # noqa: F401 - it registers
