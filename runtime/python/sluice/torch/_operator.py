"""Makes a compiled kernel an operator of torch.ops.sluice, and routes each call to one of them.

A call that nothing watches skips PyTorch's dispatcher, which costs more than a row of work.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.compiler import is_dynamo_compiling
from torch.fx import Proxy
from torch.overrides import handle_torch_function

from sluice import _checks, _core
from sluice.torch import _experts, _internals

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


def has_tangent(tensors: Sequence[Tensor | None]) -> bool:
    return any(t is not None and unpack_dual(t).tangent is not None for t in tensors)


def refuse_gradients(*_: object) -> None:
    raise RuntimeError("a tensor requires a gradient, but out= and quantising have no gradient")


def is_compiling_plainly(arguments: Sequence[Any]) -> bool:
    """Whether an operator may write to its arguments: nothing here needs a rule for that."""
    if not is_dynamo_compiling() or _internals.is_exporting():
        return False
    if _internals.is_in_transform() or _internals.is_in_dual_level():
        return False
    return all(type(a) in (Tensor, torch.nn.Parameter) for a in arguments if isinstance(a, Tensor))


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
    arguments and gives empty results. `backward` takes the same arguments and then dy, and gives a
    gradient or None for each tensor.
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
        parameters = schema[1 : schema.index(")")]
        declared = [part.split() for part in parameters.split(",")]
        self.names = [name for _, name in declared]
        self.tensors = [k for k, (kind, _) in enumerate(declared) if kind.startswith("Tensor")]
        self.optional = [k for k, (kind, _) in enumerate(declared) if kind == "Tensor?"]
        self.results = schema.partition("->")[2].count("Tensor")
        self.uses_last_axis = "step" in self.names or "group" in self.names
        self.takes_experts = "counts" in self.names
        # What runs in the operator's place when a derivative is wanted; _derivatives.py sets it.
        self.differentiable: Function = refuse_gradients

        LIBRARY.define(self.name + schema, tags=torch.Tag.pt2_compliant_tag)
        self.op = getattr(torch.ops.sluice, self.name).default
        LIBRARY.impl(self.name, self.kernel, "CompositeExplicitAutograd")
        LIBRARY.impl(self.name, self.at_autograd, "Autograd")
        torch.library.register_fake(self.op, self.at_meta, lib=LIBRARY)
        self.call = self.make_call()
        self.into = self.define_into(parameters) if self.takes_experts else None

    def define_into(self, parameters: str) -> Any:
        """A twin that writes to outputs, so that a compiled call spends no time on dead rows."""
        arity, name = len(self.names), f"{self.name}_into"

        def write(*arguments: Any) -> None:
            self.write_directly(*arguments)

        def check(*arguments: Any) -> None:
            self.checked_outputs(as_tuple(self.at_meta(*arguments[:arity])), arguments[arity:])

        outputs = "".join(f", Tensor({'abc'[k]}!)? out{k}" for k in range(self.results))
        LIBRARY.define(f"{name}({parameters}{outputs}) -> ()", tags=torch.Tag.pt2_compliant_tag)
        LIBRARY.impl(name, write, "CompositeExplicitAutograd")
        torch.library.register_fake(f"sluice::{name}", check, lib=LIBRARY)
        return getattr(torch.ops.sluice, name).default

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
            tensors=(*self.tensors, *range(arity, arity + self.results)),
            alike=alike,
            arity=arity + self.results,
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

    def as_declared(self, given: Sequence[Any]) -> list[Any]:
        for k in self.tensors:
            if not isinstance(given[k], Tensor) and not (given[k] is None and k in self.optional):
                _checks.refuse_type(self.names[k], given[k], "a tensor")
        arguments = [[*a] if isinstance(a, tuple) else a for a in given]
        if self.promotes and arguments[1] is not None:
            arguments[:2] = promoted(*arguments[:2])
        return arguments

    def dispatch(self, *given: Any) -> Any:
        """A call that PyTorch sees."""
        if any(isinstance(argument, Proxy) for argument in given):
            return handle_torch_function(call, given, self.name, *given)
        arguments = self.as_declared(given)
        # A compiled graph opens its dual level in a way that at_autograd() cannot see.
        hides_tangents = is_dynamo_compiling() and _internals.is_in_dual_level()
        if torch.onnx.is_in_onnx_export() or (hides_tangents and self.has_derivatives):
            return self.formula(*arguments)
        return self.op(*arguments)

    def write_directly(self, *arguments: Any) -> Any:
        # So that autograd notices if it had saved the old values.
        outs = [out for out in arguments[len(self.names) :] if out is not None]
        _internals.increment_versions(outs)
        return self.kernel(*arguments)

    def write_by_copy(self, *given: Any) -> Any:
        if any(isinstance(argument, Proxy) for argument in given):
            return handle_torch_function(call, given, self.name, *given)
        if torch.is_grad_enabled() and any(
            isinstance(a, Tensor) and a.requires_grad for a in given
        ):
            refuse_gradients()
        arguments, outs = given[: len(self.names)], given[len(self.names) :]
        if self.into is not None and is_compiling_plainly(given):
            outs = (*outs, *[None] * (self.results - len(outs)))
            self.into(*self.as_declared(arguments), *outs)
            return outs if len(outs) > 1 else outs[0]
        results = [*as_tuple(self.dispatch(*arguments))]
        for k, out in self.checked_outputs(results, outs):
            if self.takes_experts:
                named = dict(zip(self.names, arguments, strict=True))
                results[k] = _experts.over_live_rows(named, k, results[k], out)
            results[k] = out.copy_(results[k])
        return tuple(results) if len(results) > 1 else results[0]

    @staticmethod
    def checked_outputs(results: Sequence[Tensor], outs: Sequence[Any]) -> list[tuple[int, Tensor]]:
        outputs = [(k, out) for k, out in enumerate(outs) if out is not None]
        for k, out in outputs:
            if not isinstance(out, Tensor):
                _checks.refuse_type("out", out, "a tensor")
            _checks.same_device("the result", results[k], "out", out)
            _checks.fits_result(results[k].shape, results[k].dtype, out)
        return outputs

    def at_autograd(self, *arguments: Any) -> Any:
        tensors = [arguments[k] for k in self.tensors if arguments[k] is not None]
        is_recorded = torch.is_grad_enabled() and any(t.requires_grad for t in tensors)
        if is_recorded or has_tangent(tensors):
            return self.differentiable(*arguments)
        return self.below_autograd(*arguments)

    def below_autograd(self, *arguments: Any) -> Any:
        with torch.ExcludeDispatchKeyGuard(AUTOGRAD_KEYS):
            return self.op(*arguments)

    def at_meta(self, *arguments: Any) -> Any:
        for k in self.tensors[1:]:
            if arguments[k] is not None:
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
