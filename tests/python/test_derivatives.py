"""Derivatives of every order, in both modes, and under torch.func."""

import pytest
import sluice
import sluice.torch
import torch
from torch import func
from torch.autograd import forward_ad, grad
from torch.nn.functional import silu
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from torch_cases import CASES, assert_near, exact, leaf

# vmap's fallback, which loops over the batch, gives a warning.
pytestmark = pytest.mark.filterwarnings("error:There is a performance drop")


def total(results):
    return sum((result * weights(result)).sum() for result in results)


def weights(x):
    return torch.linspace(-1, 1.5, x.numel(), dtype=x.dtype).reshape(x.shape)


def backward_again(order):
    def derivative(function, inputs):
        results = [function(*inputs)]
        for _ in range(order):
            results = grad(total(results), inputs, create_graph=True, materialize_grads=True)
        return results

    return derivative


def scalar(function):
    return lambda *inputs: total([function(*inputs)])


def every(inputs):
    return tuple(range(len(inputs)))


def duals(function, inputs):
    with forward_ad.dual_level():
        y = function(*(forward_ad.make_dual(x, weights(x)) for x in inputs))
        return tuple(forward_ad.unpack_dual(y))


def duals_through_backward(function, inputs):
    with forward_ad.dual_level():
        given = [forward_ad.make_dual(x, weights(x)) for x in inputs]
        return [tuple(forward_ad.unpack_dual(g)) for g in grad(scalar(function)(*given), given)]


def along(function):
    return lambda *inputs: func.jvp(function, inputs, tuple(map(weights, inputs)))[1]


def batched(function, inputs):
    first = torch.stack([inputs[0], inputs[0] / 2], -1)
    one = torch.vmap(function, (-1, *[None] * (len(inputs) - 1)))(first, *inputs[1:])
    stacks = [torch.stack([x, x / 3]) for x in inputs]
    each = torch.vmap(func.grad(scalar(function), every(inputs)))(*stacks)
    return one, each, grad(total([torch.vmap(function)(*stacks)]), inputs)


WAYS = {
    "first": lambda f, inputs: grad(scalar(f)(*inputs), inputs),
    "second": backward_again(2),
    "third": backward_again(3),
    "checkpointed": lambda f, inputs: backward_again(2)(
        lambda *xs: checkpoint(f, *xs, use_reentrant=False), inputs
    ),
    "duals": duals,
    "duals_through_backward": duals_through_backward,
    "grad": lambda f, inputs: func.grad(scalar(f), every(inputs))(*inputs),
    "jacrev": lambda f, inputs: func.jacrev(f, every(inputs))(*inputs),
    "jacfwd": lambda f, inputs: func.jacfwd(f, len(inputs) - 1)(*inputs),
    "hessian": lambda f, inputs: func.hessian(scalar(f), every(inputs))(*inputs),
    "jvp_of_jvp": lambda f, inputs: along(along(f))(*inputs),
    "grad_of_jvp": lambda f, inputs: func.grad(scalar(along(f)))(*inputs),
    "backward_of_grad": lambda f, inputs: grad(total([func.grad(scalar(f))(*inputs)]), inputs[0]),
    "vmap": batched,
    "functionalize": lambda f, inputs: func.functionalize(f)(*inputs),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", CASES)
def test_against_pytorch_in_float64(name, way):
    ours, reference, shapes = CASES[name]
    inputs = tuple(leaf(*shape) for shape in shapes)
    assert_near(WAYS[way](ours, inputs), WAYS[way](reference, exact(inputs)))


@pytest.mark.parametrize(
    ("name", "way"),
    [("silu", "hessian"), ("packed", "duals"), ("linear", "grad"), ("linear", "duals")],
)
def test_transforms_compile(name, way):
    ours, reference, shapes = CASES[name]
    inputs = tuple(leaf(*shape).detach() for shape in shapes)
    compiled = torch.compile(lambda xs: WAYS[way](ours, xs), fullgraph=True, backend="aot_eager")
    assert_near(compiled(inputs), WAYS[way](reference, exact(inputs)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("way", ["second", "duals"])
@pytest.mark.parametrize("name", ["silu", "swiglu", "packed"])
def test_narrow_types(name, way, dtype):
    ours, reference, shapes = CASES[name]
    inputs = tuple(leaf(*shape, dtype=dtype) for shape in shapes)
    for actual, expected in zip(
        WAYS[way](ours, inputs), WAYS[way](reference, exact(inputs)), strict=True
    ):
        assert actual.dtype == dtype
        assert (actual - expected).abs().max() < 4 * torch.finfo(dtype).eps * expected.abs().max()


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.names.append(function.name())
        return function(*args, **(kwargs or {}))


def test_the_second_derivative_is_a_kernel_that_knows_the_limits():
    x = torch.tensor([-torch.inf, -200, 0, 200, torch.inf], requires_grad=True)
    (dx,) = grad(sluice.silu(x).sum(), x, create_graph=True)
    with Calls() as calls:
        (second,) = grad(dx.sum(), x)
    assert second.tolist() == [0, 0, 0.5, 0, 0]
    assert "sluice::swish_second_derivative" in calls.names
    assert "aten::sigmoid" not in calls.names


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_packed_gradient_is_one_kernel(interleaved):
    x, dy = leaf(3, 8), torch.ones(3, 4)
    y = sluice.torch.swiglu(x, interleaved=interleaved)
    with Calls() as calls:
        grad(y, x, dy)
    assert calls.names == ["sluice::packed_swiglu_backward"]


@pytest.mark.parametrize("name", ["silu", "gpt_oss", "betas", "interleaved"])
def test_a_gradient_has_the_same_bits_however_it_is_asked_for(name):
    ours, _, shapes = CASES[name]
    inputs = tuple(leaf(*shape) for shape in shapes)
    expected = WAYS["first"](ours, inputs)
    for way in (backward_again(1), WAYS["grad"]):
        assert_close(way(ours, inputs), expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", CASES)
def test_a_gradient_without_memory(name):
    ours, _, shapes = CASES[name]
    inputs = [leaf(*shape) for shape in shapes]
    torch.sgn(ours(*inputs)).sum().backward()
    assert not any(x.grad.any() for x in inputs)


def test_no_graph_is_recorded_under_no_grad():
    x = leaf(4)
    with torch.no_grad():
        assert not any(result.requires_grad for result in func.jvp(sluice.silu, (x,), (x,)))


def test_batched_gradients_of_an_ordinary_call():
    x = leaf(4)
    y = sluice.silu(x)
    (dx,) = grad(y, x, torch.ones(4), retain_graph=True)
    (jacobian,) = grad(y, x, torch.eye(4), is_grads_batched=True)
    assert torch.equal(jacobian, dx.diag())


def test_a_saved_tensor_may_come_back_as_a_negated_view():
    x = leaf(4)
    hooks = (lambda t: torch.complex(t, -t), lambda packed: packed.conj().imag)
    with torch.autograd.graph.saved_tensors_hooks(*hooks):
        y = sluice.silu(x)
    assert_close(grad(y.sum(), x), grad(silu(x).sum(), x))
