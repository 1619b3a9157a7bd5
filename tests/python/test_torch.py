"""The package in PyTorch."""

import subprocess
import sys

import pytest
import sluice
import sluice.torch
import torch
from torch.nn.functional import silu
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

torch.manual_seed(9)


def leaf(*shape, dtype=torch.float32):
    return (3 * torch.randn(shape)).to(dtype).requires_grad_()


def gpt_oss(gate, up):
    gate = gate.clamp(max=7)
    return gate * torch.sigmoid(1.702 * gate) * (up.clamp(-7, 7) + 1)


def per_channel(x, beta):
    return x * torch.sigmoid(beta[:, None, None] * x)


IMAGE = (2, 3, 4, 5)
CASES = {
    "silu": (sluice.silu, silu, [IMAGE]),
    "swish": (lambda x: sluice.swish(x, 0.5), lambda x: x * torch.sigmoid(x / 2), [()]),
    "swiglu": (sluice.swiglu, lambda gate, up: silu(gate) * up, [IMAGE, IMAGE]),
    "gpt_oss": (lambda g, u: sluice.swiglu(g, u, sluice.GPT_OSS), gpt_oss, [(9, 99), (9, 99)]),
    "one_beta": (sluice.swish, lambda x, beta: x * torch.sigmoid(beta * x), [IMAGE, ()]),
    "betas": (sluice.swish, per_channel, [IMAGE, (3,)]),
    "packed": (sluice.torch.SwiGLU(), lambda x: silu(x[..., :4]) * x[..., 4:], [(2, 3, 8)]),
    "interleaved": (
        sluice.torch.SwiGLU(interleaved=True),
        lambda x: silu(x[:, ::2]) * x[:, 1::2],
        [(3, 8)],
    ),
}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name, compiled):
    ours, reference, shapes = CASES[name]
    inputs = [leaf(*shape) for shape in shapes]
    exact = [x.detach().double().requires_grad_() for x in inputs]
    y = (torch.compile(ours, fullgraph=True) if compiled else ours)(*inputs)
    dy = torch.randn_like(y)
    expected = reference(*exact)
    assert_close(y, expected.float())
    gradients = [g.float() for g in torch.autograd.grad(expected, exact, dy.double())]
    assert_close(list(torch.autograd.grad(y, inputs, dy)), gradients, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_opcheck(dtype):
    ops, gating = torch.ops.sluice, list(sluice.GPT_OSS)
    x, up, dy = (leaf(*IMAGE, dtype=dtype) for _ in range(3))
    x = x.detach().to(memory_format=torch.channels_last).requires_grad_()
    for forward, backward, arguments in [
        (ops.silu, ops.silu_backward, (x,)),
        (ops.swish, ops.swish_backward, (x, 0.5)),
        (ops.swiglu, ops.swiglu_backward, (x, up, gating)),
        (ops.learnable_swish, ops.learnable_swish_backward, (x, leaf(3), 1)),
    ]:
        detached = [a.detach() if torch.is_tensor(a) else a for a in (*arguments, dy)]
        for op, given in ((forward, arguments), (backward, detached)):
            assert set(torch.library.opcheck(op.default, given).values()) == {"SUCCESS"}


def test_compiling_is_the_first_use():
    program = """
import sluice, torch
x = torch.ones(4)
assert torch.equal(torch.compile(sluice.silu, fullgraph=True, backend="eager")(x), sluice.silu(x))
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_the_swish_module_learns_its_betas():
    module = sluice.torch.Swish(3).to(torch.bfloat16)
    module(leaf(*IMAGE, dtype=torch.bfloat16)).sum().backward()
    assert (module.beta.grad > 0).all()


def test_whatever_watches_a_call_sees_it():
    x = torch.randn(3, 4)
    seen = []

    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    with Watcher():
        sluice.silu(x)
    assert seen == [torch.ops.sluice.silu.default]
    assert not sluice._operators.is_watched([x])
    assert_close(torch.vmap(sluice.silu)(x), silu(x))
    assert_close(torch.export.export(sluice.torch.SiLU(), (x,)).module()(2 * x), silu(2 * x))
    assert_close(sluice.silu(torch.complex(x, x).conj().imag), silu(-x))
    assert sluice.silu(x.to("meta")).shape == x.shape


@pytest.mark.parametrize(
    ("call", "count"),
    [
        (lambda x, y: sluice.silu(x, out=y), 2),
        (lambda x, beta, y: sluice.swish(x, beta, axis=0, out=y), 3),
        (lambda gate, up, y: sluice.swiglu(gate, up, out=y), 3),
        (sluice.silu_backward, 2),
        (lambda x, dy: sluice.swish_backward(x, 0.5, dy), 2),
        (lambda x, beta, dy: sluice.swish_backward(x, beta, dy, axis=0), 3),
        (lambda gate, up, dy, *out: sluice.swiglu_backward(gate, up, dy, out=out), 5),
        (lambda gate, up: sluice.swiglu_quantize(gate, up, torch.int8), 2),
    ],
)
def test_no_operand_is_misread(call, count):
    negated = torch.randn(4, dtype=torch.complex64).conj().imag
    for odd, cause in [(negated, "hold its values"), (torch.ones(4, device="meta"), "CPU")]:
        for position in range(count):
            with pytest.raises((TypeError, sluice.Error), match=cause):
                call(*(odd if k == position else torch.ones(4) for k in range(count)))


def test_a_gradient_that_is_watched_reaches_the_operator():
    x = leaf(4)
    y = sluice.silu(x)
    (dx,) = torch.autograd.grad(y, x, torch.ones(4), retain_graph=True)
    (jacobian,) = torch.autograd.grad(y, x, torch.eye(4), is_grads_batched=True)
    assert torch.equal(jacobian, dx.diag())


def test_a_saved_tensor_may_come_back_as_a_negated_view():
    x = leaf(4)
    hooks = (lambda t: torch.complex(t, -t), lambda packed: packed.conj().imag)
    with torch.autograd.graph.saved_tensors_hooks(*hooks):
        y = sluice.silu(x)
    assert_close(torch.autograd.grad(y.sum(), x), torch.autograd.grad(silu(x).sum(), x))


def test_a_gradient_is_never_silently_wrong():
    x = leaf(5)
    with pytest.raises(RuntimeError, match="out="):
        sluice.silu(x, out=torch.empty(5))
    with pytest.raises(RuntimeError, match="no gradient"):
        sluice.silu_backward(x, x)
    (dx,) = torch.autograd.grad(sluice.silu(x).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="autograd formula"):
        dx.sum().backward()
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError):
        sluice.silu(torch.autograd.forward_ad.make_dual(x.detach(), torch.ones(5)))
    saved = torch.ones(5)
    product = (x * saved).sum()
    sluice.silu(saved, out=saved)
    with pytest.raises(RuntimeError, match="inplace"):
        product.backward()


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
