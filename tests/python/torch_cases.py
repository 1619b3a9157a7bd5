"""Each differentiable function, beside the same thing in PyTorch's own operators."""

import sluice
import sluice.torch
import torch
from torch.nn.functional import linear

IMAGE = (2, 3, 4, 5)
COUNTS = torch.tensor([3, 1], dtype=torch.int32)
LIVE = torch.arange(3) < COUNTS[:, None]


def leaf(*shape, dtype=torch.float32):
    return (3 * torch.randn(shape)).to(dtype).requires_grad_()


def exact(inputs):
    return tuple(x.detach().double().requires_grad_() for x in inputs)


def assert_near(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=2e-4, atol=2e-4, check_dtype=False)


def gpt_oss(gate, up):
    gate = gate.clamp(max=7)
    return gate * torch.sigmoid(1.702 * gate) * (up.clamp(-7, 7) + 1)


# PyTorch's own silu lacks some of the higher derivatives.
def plain(x):
    return x * torch.sigmoid(x)


CASES = {
    "silu": (sluice.silu, plain, [IMAGE]),
    "in_place": (lambda x: sluice.torch.silu(x / 2, inplace=True), lambda x: plain(x / 2), [(7,)]),
    "swish": (lambda x: sluice.swish(x, 0.5), lambda x: x * torch.sigmoid(x / 2), [()]),
    "swiglu": (sluice.swiglu, lambda gate, up: plain(gate) * up, [IMAGE, IMAGE]),
    "broadcast": (sluice.swiglu, lambda gate, up: plain(gate) * up, [(2, 1, 4), (3, 1)]),
    "gpt_oss": (
        lambda g, u: sluice.swiglu(g, 2 * u, sluice.GPT_OSS),
        lambda g, u: gpt_oss(g, 2 * u),
        [(9, 33), (9, 33)],
    ),
    "one_beta": (sluice.swish, lambda x, beta: x * torch.sigmoid(beta * x), [IMAGE, ()]),
    "betas": (sluice.swish, lambda x, b: x * torch.sigmoid(b[:, None, None] * x), [IMAGE, (3,)]),
    "packed": (sluice.torch.SwiGLU(), lambda x: plain(x[..., :4]) * x[..., 4:], [(2, 3, 8)]),
    "interleaved": (
        sluice.torch.SwiGLU(sluice.GPT_OSS, interleaved=True),
        lambda x: gpt_oss(x[..., ::2], x[..., 1::2]),
        [(9, 34)],
    ),
    "experts": (
        lambda gate, up, weights: sluice.swiglu(gate, up, weights=weights, counts=COUNTS),
        lambda gate, up, weights: plain(gate) * up * (weights * LIVE)[..., None],
        [(2, 3, 4), (2, 3, 4), (2, 3)],
    ),
    "packed_experts": (
        lambda x: sluice.torch.swiglu(x, counts=COUNTS),
        lambda x: plain(x[..., :2]) * x[..., 2:] * LIVE[..., None],
        [(2, 3, 4)],
    ),
    "linear": (
        sluice.torch.swiglu_linear,
        lambda gate, up, weight, bias: linear(plain(gate) * up, weight, bias),
        [(2, 3, 4), (2, 3, 4), (5, 4), (5,)],
    ),
    "packed_linear": (
        lambda x, weight: sluice.torch.swiglu_linear(x, None, weight, interleaved=True),
        lambda x, weight: linear(plain(x[..., ::2]) * x[..., 1::2], weight),
        [(8,), (5, 4)],
    ),
}


class Mlp(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up = torch.nn.Linear(8, 12), torch.nn.Linear(8, 12)
        self.down, self.act = torch.nn.Linear(12, 8), torch.nn.SiLU()

    def forward(self, hidden):
        return self.down(self.act(self.gate(hidden)) * self.up(hidden))
