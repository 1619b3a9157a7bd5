"""Every entry point, under each of PyTorch's ways of watching a program."""

import pickle
import subprocess
import sys

import pytest
import sluice
import sluice.torch
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch_cases import IMAGE, leaf

TABLE = sluice.swish_table(torch.int8, (0.0625, 3), (0.03125, -100))
FP8 = torch.float8_e4m3fn


def codes(x):
    return (10 * x).to(torch.int8)


def written(function):
    """Gives what was written to, and not what was returned."""

    def call(a, b, c):
        copies = a.clone(), b.clone(), c.clone()
        function(*copies)
        return copies

    return call


def looked_up_in_place(a, b, c):
    x = codes(a)
    sluice.lookup(x, TABLE, out=x)
    return x


def as_experts(function, *rest, **options):
    """Each row becomes an expert with four rows, of which the data decides how many are live."""

    def call(a, b, c):
        counts = (c[:, 0].abs() + 0.5).clamp(max=4).int()
        gate, up = a.unflatten(1, (4, 10)), b.unflatten(1, (4, 10))
        given = [gate.flip(-1) if argument == "dy" else argument for argument in rest]
        return function(gate, up, *given, weights=c[:, :4], counts=counts, **options)

    return call


ENTRY_POINTS = {
    "silu": lambda a, b, c: sluice.silu(a),
    "swish": lambda a, b, c: sluice.swish(a, 0.5),
    "betas": lambda a, b, c: sluice.swish(a, b[0], axis=-1),
    "swiglu": lambda a, b, c: sluice.swiglu(a, b, sluice.DEEPSEEK_V4),
    "packed": lambda a, b, c: sluice.torch.swiglu(a),
    "interleaved": lambda a, b, c: sluice.torch.swiglu(a, interleaved=True),
    "linear": lambda a, b, c: sluice.torch.swiglu_linear(a, b, c),
    "silu_backward": lambda a, b, c: sluice.silu_backward(a, b),
    "swish_backward": lambda a, b, c: sluice.swish_backward(a, 2, b),
    "betas_backward": lambda a, b, c: sluice.swish_backward(a, c[0], b),
    "swiglu_backward": lambda a, b, c: sluice.swiglu_backward(a, b, c, sluice.GPT_OSS),
    "lookup": lambda a, b, c: sluice.lookup(codes(a), TABLE),
    "new_table": lambda a, b, c: sluice.lookup(
        codes(a).to(torch.uint8), sluice.swish_table(torch.uint8, (0.1, 99), (0.1, 5))
    ),
    "static": lambda a, b, c: sluice.swiglu_quantize(a, b, torch.int8, scale=0.125),
    "rows": lambda a, b, c: sluice.swiglu_quantize(a, b, torch.int8),
    "groups": lambda a, b, c: sluice.swiglu_quantize(a, b, FP8, group=32, power_of_two=True),
    "narrowed": lambda a, b, c: sluice.swiglu(a, b, dtype=torch.bfloat16),
    "experts": as_experts(sluice.swiglu, sluice.GPT_OSS),
    "packed_weights": lambda a, b, c: sluice.torch.swiglu(a, weights=b[:, 0]),
    "experts_backward": as_experts(sluice.swiglu_backward, "dy"),
    "scale_tensor": lambda a, b, c: sluice.swiglu_quantize(a, b, torch.int8, scale=c[0, 0].abs()),
    "nvfp4": as_experts(sluice.swiglu_quantize, "nvfp4", global_scale=0.5),
    "tiled": lambda a, b, c: sluice.swiglu_quantize(a, b, "mxfp8", scale_layout="tiled"),
    "in_place": written(lambda a, b, c: sluice.torch.silu(a[1:], inplace=True)),
    "silu_out": written(lambda a, b, c: sluice.silu(a, out=a)),
    "swish_out": written(lambda a, b, c: sluice.swish(a, 0.5, out=b)),
    "betas_out": written(lambda a, b, c: sluice.swish(a, b[0], out=c)),
    "swiglu_out": written(lambda a, b, c: sluice.swiglu(a, b, out=b)),
    "silu_backward_out": written(lambda a, b, c: sluice.silu_backward(a, b, out=b)),
    "swish_backward_out": written(lambda a, b, c: sluice.swish_backward(a, 2, b, out=c)),
    "betas_backward_out": written(lambda a, b, c: sluice.swish_backward(a, c[0], b, out=a)),
    "swiglu_backward_out": written(lambda a, b, c: sluice.swiglu_backward(a, b, c, out=(b, a))),
    "weights_out": written(lambda a, b, c: sluice.swiglu(a, b, weights=c[:, 0], out=a)),
    "lookup_out": looked_up_in_place,
}

# Under symbolic_trace a pair is one proxy.
PAIRS = ("betas_backward", "swiglu_backward", "rows", "groups")


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, a, b, c):
        return self.function(a, b, c)


def inputs(rows=3):
    return tuple(3 * torch.randn(rows, 40) for _ in range(3))


def assert_same(actual, expected):
    assert_close(actual, expected, rtol=0, atol=0)


TRACERS = {
    "make_fx": lambda f: make_fx(f)(*inputs()),
    "make_fx_symbolic": lambda f: make_fx(f, tracing_mode="symbolic")(*inputs(5)),
    "make_fx_pre_dispatch": lambda f: make_fx(f, pre_dispatch=True)(*inputs()),
    "symbolic_trace": lambda f: pickle.loads(pickle.dumps(torch.fx.symbolic_trace(f))),
    "jit_trace": lambda f: torch.jit.trace(f, inputs()),
    "export": lambda f: torch.export.export(Module(f), inputs()).module(),
    "strict_export": lambda f: torch.export.export(Module(f), inputs(), strict=True).module(),
    "compile": lambda f: torch.compile(f, fullgraph=True, dynamic=True, backend="aot_eager"),
    "functionalize": torch.func.functionalize,
}


def everything(a, b, c):
    results = []
    for name, function in ENTRY_POINTS.items():
        ys = function(a, b, c)
        results += (ys[0], ys[1]) if name in PAIRS else ys if isinstance(ys, tuple) else (ys,)
    return tuple(results)


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_holds_every_kernel(tracer):
    if tracer == "jit_trace" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no torch.jit.trace; the oldest one that is tested has")
    traced, fresh = TRACERS[tracer](everything), inputs()
    assert_same(traced(*fresh), everything(*fresh))


@pytest.mark.slow
def test_inductor_runs_every_kernel():
    given = tuple(x.t().contiguous().t() for x in inputs())
    with torch.no_grad():
        assert_same(torch.compile(everything, fullgraph=True)(*given), everything(*given))


def test_a_compiled_function_writes_to_its_arguments():
    def function(a, b, c):
        sluice.swiglu(a, b, out=c)
        sluice.torch.silu(a, inplace=True)

    for grad_is_enabled in (False, True):
        expected = inputs()
        actual = [x.clone() for x in expected]
        with torch.set_grad_enabled(grad_is_enabled):
            function(*expected)
            torch.compile(function, fullgraph=True, backend="aot_eager")(*actual)
        assert_same(actual, expected)


def test_compiling_is_the_first_use():
    program = """
import sluice, torch
x = torch.ones(4)
compiled = torch.compile(sluice.silu, fullgraph=True, backend="eager")
assert torch.equal(compiled(x), sluice.silu(x)) and torch.equal(compiled(x), sluice.silu(x))
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_meta_tensors():
    given = inputs()
    for meta, real in zip(
        everything(*(x.to("meta") for x in given)), everything(*given), strict=True
    ):
        assert (meta.is_meta, meta.shape, meta.dtype) == (True, real.shape, real.dtype)


def test_vmap():
    given = [torch.stack(pair) for pair in zip(inputs(), inputs(), strict=True)]
    samples = [everything(*(x[k] for x in given)) for k in range(2)]
    expected = [torch.stack(pair).float() for pair in zip(*samples, strict=True)]
    assert_close([y.float() for y in torch.vmap(everything)(*given)], expected)


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_modes_and_subclasses_see_the_call(name):
    seen = []

    def note(_, function, types, args=(), kwargs=None):
        seen.append(str(function))
        return function(*args, **(kwargs or {}))

    class Subclass(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            seen.append(str(function))
            return super().__torch_function__(function, types, args, kwargs)

    function, given = ENTRY_POINTS[name], inputs()
    expected = function(*given)
    for watcher, arguments in [
        (type("Mode", (TorchDispatchMode,), {"__torch_dispatch__": note})(), given),
        (type("Mode", (TorchFunctionMode,), {"__torch_function__": note})(), given),
        (torch.no_grad(), [x.as_subclass(Subclass) for x in given]),
    ]:
        seen.clear()
        with watcher:
            actual = function(*arguments)
        assert any(name.startswith("sluice.") for name in seen)
        assert_same(actual, expected)


def test_an_ordinary_call_skips_the_dispatcher():
    with torch.profiler.profile() as profile:
        everything(*inputs())
    names = {event.name for event in profile.events()}
    assert "aten::clone" in names
    assert not any(name.startswith("sluice::") for name in names)


@pytest.mark.parametrize("position", range(3))
def test_a_negated_view_is_not_misread(position):
    given = [*inputs()]
    expected = everything(*given)
    given[position] = torch.complex(given[position], -given[position]).conj().imag
    assert_same(everything(*given), expected)
    out = given[position]
    assert_same(sluice.silu(expected[0], out=out).clone(), sluice.silu(expected[0]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_opcheck(dtype):
    def first(tensor):
        return tensor[0].detach().requires_grad_()

    ops, gating = torch.ops.sluice, list(sluice.GPT_OSS)
    x, up, dy = (leaf(*IMAGE, dtype=dtype) for _ in range(3))
    x = x.detach().to(memory_format=torch.channels_last).requires_grad_()
    both = torch.cat([x, x], -1).detach().requires_grad_()
    gated, frozen = (x, up, gating), (x.detach(), up.detach(), gating)
    weights, counts = leaf(*IMAGE[:-1]), torch.tensor([4, 0, 1], dtype=torch.int32)
    quantizing = (*frozen[:2], None, None, None, gating, "int8", None, 32, False, "column_major")
    cases = {
        ops.silu: (x,),
        ops.silu_backward: (x, dy),
        ops.swish: (x, 0.5),
        ops.swish_backward: (x, 0.5, dy),
        ops.swish_second_derivative: (x, 0.5, dy),
        ops.learnable_swish: (x, leaf(3), 1),
        ops.learnable_swish_backward: (x, leaf(3), 1, dy),
        ops.swiglu: gated,
        ops.swiglu_backward: (*gated, dy),
        ops.swiglu_backward_with_result: (*gated, dy),
        ops.packed_swiglu: (both, gating, 1),
        ops.packed_swiglu_backward: (both, gating, 2, dy),
        ops.packed_swiglu_backward_with_result: (both, gating, 1, dy),
        ops.lookup: (codes(x), *TABLE),
        ops.swiglu_quantize_static: (*frozen, torch.int8, 0.5),
        ops.swiglu_quantize_dynamic: (*frozen, torch.int8, 32, False),
        ops.fused_swiglu: (x, up, weights, None, gating, 0, torch.bfloat16),
        ops.fused_swiglu_backward: (
            first(both),
            None,
            first(weights),
            counts,
            gating,
            2,
            first(dy),
        ),
        ops.fused_swiglu_quantize: quantizing,
        ops.fused_swiglu_quantize_into: (*quantizing, *ops.fused_swiglu_quantize(*quantizing)),
        ops.overwrite_with_silu: (x.detach().clone(),),
    }
    assert {op.default for op in cases} >= set(sluice.torch.decompositions())
    # The tests above stand in for its slow check of compiling.
    checks = ["test_schema", "test_autograd_registration", "test_faketensor"]
    for op, arguments in cases.items():
        torch.library.opcheck(op.default, arguments, test_utils=checks)
