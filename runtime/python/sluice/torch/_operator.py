"""Makes a compiled kernel an operator of torch.ops.sluice, and routes each call to one of them.

A call that nothing watches skips PyTorch's dispatcher, which costs more than a row of work.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.autograd.graph import increment_version
from torch.compiler import is_dynamo_compiling
from torch.fx import Proxy
from torch.overrides import handle_torch_function

from sluice import _checks, _core
from sluice.torch import _internals

Function = Callable[..., Any]

if torch.__version__ < "2.11":
    raise ImportError(f"Sluice needs PyTorch 2.11 or later, and this is {torch.__version__}")


def open_cuda(device: int) -> None:
    with torch.cuda.device(device):
        torch.cuda.current_stream().query()  # makes the device's context current on this thread
        _core.open_cuda_context(device)


_core.attach_pytorch(torch, open_cuda)
_core.attach_routing(torch, _internals)
LIBRARY = torch.library.Library("sluice", "DEF")
AUTOGRAD_KEYS = (
    torch.DispatchKeySet(torch.DispatchKey.AutogradFunctionality)
    .add(torch.DispatchKey.AutogradOther)
    .add(torch.DispatchKey.AutogradNestedTensor)
)


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def has_tangent(tensors: Sequence[Tensor]) -> bool:
    return any(unpack_dual(tensor).tangent is not None for tensor in tensors)


def refuse_gradients(*_: object) -> None:
    raise RuntimeError("a tensor requires a gradient, but out= and quantising have no gradient")


def traced_as(compiled: Function, router: Function) -> Function:
    """Has torch.compile trace `compiled` wherever it meets the router, which is C."""
    torch.compiler.substitute_in_graph(router, skip_signature_check=True)(compiled)
    return router


def promoted(gate: Tensor, up: Tensor) -> Sequence[Tensor]:
    """As PyTorch's own product would take them."""
    if gate.dtype != up.dtype:
        _checks.floating("gate", gate)
        dtype = torch.result_type(gate, up)
        _checks.dtype_code("up", dtype)
        gate, up = gate.to(dtype), up.to(dtype)
    # torch.jit.trace must record the broadcast even if its example needs none.
    if not torch.jit.is_tracing():
        if (gate.is_nested and gate.layout == torch.strided) or gate.shape == up.shape:
            return gate, up
        for m, n in zip(reversed(gate.shape), reversed(up.shape), strict=False):
            if m != n and m != 1 and n != 1:
                _checks.alike("gate", gate, "up", up)
    return tuple(torch.broadcast_tensors(gate, up))


class Operator:
    """The kernel that has the name of `formula`.

    `formula` gives the same results from other operators, or from PyTorch's. `meta` checks the
    arguments and gives empty results. `backward` takes the same arguments and then dy.
    """

    def __init__(
        self,
        formula: Function,
        schema: str,
        meta: Function,
        backward: Function | None = None,
        promotes: bool = False,
    ) -> None:
        self.name, self.formula, self.meta = formula.__name__, formula, meta
        self.backward, self.promotes = backward, promotes
        self.kernel = getattr(_core, self.name)
        declared = [part.split() for part in schema[1 : schema.index(")")].split(",")]
        self.names = [name for _, name in declared]
        self.tensors = [k for k, (kind, _) in enumerate(declared) if kind == "Tensor"]
        self.results = schema.partition("->")[2].count("Tensor")
        self.uses_last_axis = "step" in self.names or "group" in self.names
        # What runs in the operator's place when a derivative is wanted; _derivatives.py sets it.
        self.differentiable: Function = refuse_gradients

        LIBRARY.define(self.name + schema, tags=torch.Tag.pt2_compliant_tag)
        self.op = getattr(torch.ops.sluice, self.name).default
        LIBRARY.impl(self.name, self.kernel, "CompositeExplicitAutograd")
        LIBRARY.impl(self.name, self.at_autograd, "Autograd")
        torch.library.register_fake(self.op, self.at_meta, lib=LIBRARY)
        self.call = self.make_call()

    @property
    def has_derivatives(self) -> bool:
        return self.differentiable is not refuse_gradients

    def make_call(self) -> Function:
        """A function of the operator's arguments, and then of any outputs to write."""
        arity, alike = len(self.names), 2 if self.promotes else 0
        writing = _core.make_router(
            self.write_directly,
            refuse_gradients,
            self.write_by_copy,
            tensors=(*self.tensors, arity, arity + 1),
            alike=alike,
            arity=arity + 2,
        )
        recorded = self.dispatch if self.backward is None else self.make_recorder(self.backward)
        router = _core.make_router(
            self.kernel,
            recorded,
            self.dispatch,
            writing,
            tensors=self.tensors,
            alike=alike,
            arity=arity,
        )

        name = self.name  # Dynamo cannot guard an object that only this closure holds

        def compiled(*arguments: Any) -> Any:
            if any(out is not None for out in arguments[arity:]):
                return OPERATORS[name].write_by_copy(*arguments)
            return OPERATORS[name].dispatch(*arguments[:arity])

        return traced_as(compiled, router)

    def make_recorder(self, backward: Function) -> Function:
        """The cheapest way into autograd's graph, for calls that nothing watches."""
        kernel, count = self.kernel, len(self.tensors)
        no_gradients = (None,) * (len(self.names) - count)

        def forward(ctx: Any, *arguments: Any) -> Any:
            ctx.save_for_backward(*arguments[:count])
            ctx.constants = arguments[count:]
            return kernel(*arguments)

        def differentiate(ctx: Any, dy: Tensor) -> Any:
            gradients = backward(*ctx.saved_tensors, *ctx.constants, dy)
            return gradients + no_gradients if count > 1 else (gradients, *no_gradients)

        methods = {"forward": staticmethod(forward), "backward": staticmethod(differentiate)}
        recorder: Any = type(f"sluice_{self.name}", (torch.autograd.Function,), methods)
        _internals.bind_backward(recorder)
        apply: Function = recorder.apply
        return apply

    def dispatch(self, *given: Any) -> Any:
        """A call that PyTorch sees."""
        if any(isinstance(argument, Proxy) for argument in given):
            return handle_torch_function(call, given, self.name, *given)
        for k in self.tensors:
            if not isinstance(given[k], Tensor):
                _checks.refuse_type(self.names[k], given[k], "a tensor")
        arguments = [[*a] if isinstance(a, tuple) else a for a in given]
        if self.promotes:
            arguments[:2] = promoted(*arguments[:2])
        # A compiled graph opens its dual level in a way that at_autograd() cannot see.
        hides_tangents = is_dynamo_compiling() and _internals.is_in_dual_level()
        if torch.onnx.is_in_onnx_export() or (hides_tangents and self.has_derivatives):
            return self.formula(*arguments)
        return self.op(*arguments)

    def write_directly(self, *arguments: Any) -> Any:
        # So that autograd notices if it had saved the old values.
        increment_version([out for out in arguments[len(self.names) :] if out is not None])
        return self.kernel(*arguments)

    def write_by_copy(self, *given: Any) -> Any:
        if any(isinstance(argument, Proxy) for argument in given):
            return handle_torch_function(call, given, self.name, *given)
        if torch.is_grad_enabled() and any(
            isinstance(a, Tensor) and a.requires_grad for a in given
        ):
            refuse_gradients()
        arity = len(self.names)
        results = [*as_tuple(self.dispatch(*given[:arity]))]
        outputs = [(k, out) for k, out in enumerate(given[arity:]) if out is not None]
        for k, out in outputs:
            if not isinstance(out, Tensor):
                _checks.refuse_type("out", out, "a tensor")
            _checks.same_device("the result", results[k], "out", out)
            _checks.alike("the result", results[k], "out", out)
        for k, out in outputs:
            results[k] = out.copy_(results[k])
        return tuple(results) if len(results) > 1 else results[0]

    def at_autograd(self, *arguments: Any) -> Any:
        tensors = [arguments[k] for k in self.tensors]
        is_recorded = torch.is_grad_enabled() and any(t.requires_grad for t in tensors)
        if is_recorded or has_tangent(tensors):
            return self.differentiable(*arguments)
        return self.below_autograd(*arguments)

    def below_autograd(self, *arguments: Any) -> Any:
        with torch.ExcludeDispatchKeyGuard(AUTOGRAD_KEYS):
            return self.op(*arguments)

    def at_meta(self, *arguments: Any) -> Any:
        for k in self.tensors[1:]:
            _checks.same_device(self.names[0], arguments[0], self.names[k], arguments[k])
        return self.meta(*arguments)


OPERATORS: dict[str, Operator] = {}


def call(name: str, *arguments: Any) -> Any:
    """What a graph from torch.fx.symbolic_trace holds, since it can be pickled."""
    return OPERATORS[name].call(*arguments)


def operator(schema: str, meta: Function, **options: Any) -> Callable[[Function], Function]:
    """Turns a formula into the call of its Operator."""

    def declare(formula: Function) -> Function:
        declared = OPERATORS[formula.__name__] = Operator(formula, schema, meta, **options)
        return declared.call

    return declare
