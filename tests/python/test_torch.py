"""The package in PyTorch: its functions and modules as drop-ins."""

import subprocess
import sys

import pytest
import sluice
import sluice.torch
import torch
from torch.autograd import grad
from torch.nn.functional import linear, silu
from torch.testing import assert_close
from torch_cases import CASES, IMAGE, assert_near, exact, leaf


@pytest.mark.parametrize(
    "backend", [None, "aot_eager", pytest.param("inductor", marks=pytest.mark.slow)]
)
def test_values_and_gradients(backend):
    def run(which, groups):
        return [case[which](*group) for case, group in zip(CASES.values(), groups, strict=True)]

    inputs = [[leaf(*shape) for shape in shapes] for _, _, shapes in CASES.values()]
    references = [exact(group) for group in inputs]
    actual = (torch.compile(run, fullgraph=True, backend=backend) if backend else run)(0, inputs)
    expected = run(1, references)
    assert_close(actual, [y.float() for y in expected], rtol=1e-5, atol=1e-5)
    dys = [torch.randn_like(y) for y in actual]
    assert_near(
        grad(actual, [x for group in inputs for x in group], dys),
        grad(expected, [x for group in references for x in group], dys),
    )


def random_view(shape):
    order = torch.randperm(len(shape)).tolist()
    steps = [int(torch.randint(1, 3, ())) for _ in shape]
    whole = torch.randn([shape[axis] * steps[axis] for axis in order])
    return whole.movedim(tuple(range(len(shape))), order)[
        tuple(slice(None, None, s) for s in steps)
    ]


def test_packed_tensors_of_any_strides():
    for trial in range(300):
        *rows, cols = torch.randint(0 if trial % 10 == 0 else 1, 5, (1 + trial % 4,)).tolist()
        x, dy = random_view((*rows, 2 * cols)).requires_grad_(), random_view((*rows, cols))
        for interleaved in (False, True):
            halves = (x[..., ::2], x[..., 1::2]) if interleaved else (x[..., :cols], x[..., cols:])
            y, expected = sluice.torch.swiglu(x, interleaved=interleaved), sluice.swiglu(*halves)
            assert torch.equal(y, expected)
            assert torch.equal(grad(y, x, dy)[0], grad(expected, x, dy)[0])


def test_a_result_is_a_tensor_like_any_other():
    for x in (torch.ones(IMAGE), torch.ones(IMAGE).to(memory_format=torch.channels_last)):
        y = sluice.silu(x)
        assert y.stride() == silu(x).stride()
        assert y.resize_(1000).untyped_storage().nbytes() == 4000
    with torch.inference_mode():
        assert sluice.silu(x).is_inference()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_in_place_with_autograd(dtype):
    def run(module, x):
        whole = x * 1
        part = whole[1:, ::2]
        assert module(part) is part
        return whole, *grad((whole * whole).sum(), x)

    x = leaf(3, 8, dtype=dtype)
    tolerance = 4 * torch.finfo(dtype).eps
    assert_close(
        run(sluice.torch.SiLU(inplace=True), x),
        run(torch.nn.SiLU(inplace=True), x),
        rtol=tolerance,
        atol=tolerance,
    )


def test_in_place_leaves_a_leaf_as_it_was():
    x = leaf(4)
    before = x.detach().clone()
    for refused in (x, x[1:]):
        with pytest.raises(RuntimeError, match="leaf"):
            sluice.torch.silu(refused, inplace=True)
    assert torch.equal(x, before)


@pytest.mark.parametrize(
    "write", [lambda x: sluice.silu(x, out=x), lambda x: sluice.torch.silu(x, inplace=True)]
)
def test_autograd_notices_that_a_saved_tensor_was_overwritten(write):
    for saved in (torch.ones(5), leaf(5) * 1):
        product = (leaf(5) * saved).sum()
        with torch.set_grad_enabled(not saved.requires_grad):
            write(saved)
        with pytest.raises(RuntimeError, match="inplace"):
            product.backward()


def test_out_and_quantising_refuse_to_drop_a_gradient():
    x = leaf(5)
    for given in (x, x.to("meta")):
        with pytest.raises(RuntimeError, match="out="):
            sluice.silu(given, out=torch.empty_like(given))
        with pytest.raises(RuntimeError, match="no gradient"):
            sluice.swiglu_quantize(given, given, torch.int8)


def test_mixed_types_are_promoted_as_in_a_product():
    gate, up, weight = leaf(3, 8, dtype=torch.bfloat16), leaf(3, 8), leaf(5, 8)
    with torch.autocast("cpu"):
        y = sluice.swiglu(gate, up)
        assert y.dtype == (silu(gate) * up).dtype == torch.float32
        assert sluice.swiglu(gate, up[0, 0]).dtype == (silu(gate) * up[0, 0]).dtype
        assert torch.equal(sluice.torch.swiglu_linear(gate, up, weight), linear(y, weight))
    expected = silu(gate.float()) * up
    assert_close(y, expected)
    assert_close(grad(y.sum(), (gate, up)), grad(expected.sum(), (gate, up)))


@pytest.mark.parametrize("autocast", [False, True])
def test_the_fused_projection_saves_only_its_inputs(autocast):
    dtype = torch.bfloat16 if autocast else torch.float32
    inputs = gate, up, weight, bias = (
        leaf(6, 8, dtype=dtype),
        leaf(6, 8, dtype=dtype),
        leaf(5, 8),
        leaf(5),
    )
    saved = []
    with torch.autocast("cpu", enabled=autocast):
        expected = linear(sluice.swiglu(gate, up), weight, bias)
        with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
            actual = sluice.torch.swiglu_linear(*inputs)
    assert [t.data_ptr() for t in saved if t.shape == gate.shape] == [
        gate.data_ptr(),
        up.data_ptr(),
    ]
    assert torch.equal(actual, expected)
    doutput = torch.randn_like(actual)
    for _ in range(2):
        assert_close(
            grad(actual, inputs, doutput, retain_graph=True),
            grad(expected, inputs, doutput, retain_graph=True),
        )


@pytest.mark.parametrize("shape", [(), (1,), (6, 5)])
def test_the_fused_projection_takes_any_bias_that_linear_does(shape):
    gate, bias = leaf(6, 8), leaf(*shape)
    sluice.torch.swiglu_linear(gate, gate, leaf(5, 8), bias).sum().backward()
    assert (bias.grad == 30 / bias.numel()).all()


def test_the_fused_projection_takes_no_rows():
    gate, weight = leaf(0, 8), leaf(5, 8)
    sluice.torch.swiglu_linear(gate, gate, weight).sum().backward()
    assert not weight.grad.any()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", ["silu", "in_place", "swiglu", "packed", "betas"])
def test_jagged_tensors(name, compiled):
    beta, function = leaf(8), CASES[name][0]
    ours = {
        "swiglu": lambda x: function(x, x * 2),
        "betas": lambda x: function(x, beta, axis=-1),
    }.get(name, function)
    values = leaf(7, 8)
    x = torch.nested.nested_tensor_from_jagged(values, torch.tensor([0, 2, 2, 7]))
    y = (torch.compile(ours, fullgraph=True, backend="aot_eager") if compiled else ours)(x)
    assert y.shape[:2] == x.shape[:2]
    assert torch.equal(y.values(), ours(values))
    assert_close(grad(y.values().sum(), values), grad(ours(values).sum(), values))


def test_other_nested_tensors():
    parts = [torch.randn(2, 3, 4), torch.randn(5, 3, 4)]
    heads_first = torch.nested.nested_tensor(parts, layout=torch.jagged).transpose(1, 2)
    assert sluice.silu(heads_first).shape == heads_first.shape
    for x in (heads_first, torch.nested.nested_tensor(parts)):
        assert_close(sluice.silu(x).unbind(), silu(x).unbind())
        assert_close(sluice.swiglu(x, x).unbind(), (silu(x) * x).unbind())
    x = torch.nested.nested_tensor(parts, requires_grad=True)
    ours, theirs = (grad(f(x).to_padded_tensor(0).sum(), x)[0] for f in (sluice.silu, silu))
    assert_close(ours.unbind(), theirs.unbind())


def test_the_swish_module_learns_its_betas():
    module = sluice.torch.Swish(3).to(torch.bfloat16)
    module(leaf(*IMAGE, dtype=torch.bfloat16)).sum().backward()
    assert (module.beta.grad > 0).all()


def test_the_swish_module_can_be_made_on_meta_and_filled_later():
    module = sluice.torch.Swish(3, beta=0.5, device="meta")
    assert module.beta.is_meta
    module.to_empty(device="cpu").reset_parameters()
    assert module.beta.tolist() == [0.5] * 3


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_errors_name_what_differs(device):
    x = torch.ones(2, 3, device=device)
    codes, table = x.to(torch.int8), sluice.swish_table("uint8", (1, 0), (1, 0))
    elsewhere = torch.ones(2, 3, device="meta" if device == "cpu" else "cpu")
    for error, cause, call in [
        (sluice.Error, r"gate is \(2, 3\), and up is \(3, 2\)", lambda: sluice.swiglu(x, x.t())),
        (sluice.Error, r"x is \(2, 3\), and dy is \(3,\)", lambda: sluice.silu_backward(x, x[0])),
        (sluice.Error, r"\(2, 3\), and out is \(3, 2\)", lambda: sluice.silu(x, out=x.t())),
        (sluice.Error, "float32, and out is float16", lambda: sluice.silu(x, out=x.half())),
        (sluice.Error, "devices differ.*meta", lambda: sluice.swiglu(x, elsewhere)),
        (sluice.Error, "devices differ.*meta", lambda: sluice.silu(x, out=elsewhere)),
        (sluice.Error, r"\(2, 3\) does not split", lambda: sluice.torch.SwiGLU()(x)),
        (sluice.Error, r"\(2,\) is neither.*\(2, 3\)", lambda: sluice.swish(x, x[:, 0])),
        (sluice.Error, "x is int8", lambda: sluice.silu(codes)),
        (sluice.Error, "table is uint8, and x is int8", lambda: sluice.lookup(codes, table)),
        (sluice.Error, "not float16", lambda: sluice.swiglu_quantize(x, x, torch.float16)),
        (sluice.Error, "not 5", lambda: sluice.swiglu_quantize(x, x, torch.int8, group=5)),
        (sluice.Error, "no axes", lambda: sluice.swiglu_quantize(x[0, 0], x[0, 0], torch.int8)),
        (sluice.Error, "no axes", lambda: torch.vmap(sluice.torch.swiglu)(x[:, 0])),
        (TypeError, "x is float64", lambda: sluice.silu(x.double())),
        (TypeError, "up is float64", lambda: sluice.swiglu(x, x.double())),
        (TypeError, "up must be a tensor, not list", lambda: sluice.swiglu(x, [1.0])),
        (TypeError, "up must be a tensor, not NoneType", lambda: sluice.swiglu(x, None)),
        (TypeError, "dy must be a tensor, not NoneType", lambda: sluice.silu_backward(x, None)),
        (TypeError, "out must be a tensor, not list", lambda: sluice.silu(x, out=[])),
    ]:
        with pytest.raises(error, match=cause):
            call()


@pytest.mark.slow
def test_threads_follow_pytorch():
    program = """
import os, sluice, torch
x = torch.from_numpy(__import__("numpy").ones(1 << 20, "f"))
def threads_after(count):
    torch.set_num_threads(count)
    before = len(os.listdir("/proc/self/task"))
    sluice.silu(x, out=x)
    return len(os.listdir("/proc/self/task")) - before
assert (threads_after(1), threads_after(4)) == (0, 3)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_the_current_cuda_stream_is_used():
    x = torch.zeros(1 << 20, device="cuda")
    sluice.silu(x)
    # A launch on any other stream would not be captured.
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = sluice.swiglu(x, x)
    x.normal_()
    graph.replay()
    assert_close(y, silu(x) * x)
