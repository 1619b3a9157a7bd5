"""sluice.torch.swap() on modules that it must fuse, and on those that it must not."""

import copy
import pickle

import pytest
import sluice.torch
import torch
from sluice.torch import swap
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch_cases import Mlp

FUSED, ACTIVATION_ONLY = {"": "SwiGLU", "act": "SiLU"}, {"act": "SiLU"}
SCALE = 1


def mlp_with(forward, **children):
    module = type("Variant", (Mlp,), {"forward": forward})()
    module.both, module.drop, module.scale = nn.Linear(8, 24), nn.Dropout(0), 1
    for name, child in children.items():
        setattr(module, name, child)
    return module


def step(model, x):
    model.zero_grad()
    x = x.clone().requires_grad_()
    torch.manual_seed(1)
    y = model(x)
    y.square().sum().backward()
    return y, x.grad, {name: p.grad for name, p in model.named_parameters() if p.grad is not None}


def assert_swaps(stock, expected):
    ours, x = copy.deepcopy(stock), torch.randn(5, 8)
    assert swap(ours) == expected
    assert [*ours.state_dict()] == [*stock.state_dict()]
    assert_close(step(ours, x), step(stock, x))
    assert swap(ours) == {}
    return ours


def wide_tensors_saved(model):
    saved = {}

    def note(tensor):
        if tensor.shape in ((5, 12), (5, 24)):
            saved[tensor.untyped_storage().data_ptr()] = tensor
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda t: t):
        model(torch.randn(5, 8, requires_grad=True))
    return sum(tensor.untyped_storage().nbytes() for tensor in saved.values()) / (5 * 12 * 4)


def packed(self, x):
    gate, up = self.both(x).chunk(2, dim=-1)
    return self.down(up * self.act(gate))


def packed_up_first(self, x):
    up, gate = self.both(x).chunk(2, dim=-1)
    return self.down(up * self.act(gate))


def with_a_branch(self, x):
    y = self.act(self.gate(x)) * self.up(x)
    return self.down(y) if x is not None else y


def with_a_side_effect(self, x):
    self.drop(x)
    return self.down(self.act(self.gate(x)) * self.up(x))


def with_a_record(self, x):
    self.latest = x
    return self.down(self.act(self.gate(x)) * self.up(x))


def with_a_handler(self, x):
    try:
        x = x * self.scale
    except AttributeError:
        return self.down(self.act(self.gate(x)) * self.up(x))
    return x


def with_a_product_in_place(self, x):
    up = self.up(x)
    up *= self.act(self.gate(x))
    return self.down(up)


@pytest.mark.parametrize(
    "forward",
    [
        Mlp.forward,
        packed,
        lambda self, x: self.down(self.gate(x) * self.act(self.up(x))),
        lambda self, x: self.down(functional.silu(self.gate(x)) * self.up(x)),
    ],
)
def test_a_known_forward_saves_half(forward):
    stock = mlp_with(forward)
    ours = assert_swaps(stock, FUSED)
    assert (wide_tensors_saved(stock), wide_tensors_saved(ours)) == (4, 2)


@pytest.mark.parametrize(
    "forward",
    [
        packed_up_first,
        with_a_branch,
        with_a_side_effect,
        with_a_record,
        with_a_handler,
        with_a_product_in_place,
        lambda self, x: self.down(self.act(self.gate(x) * self.scale) * self.up(x)),
        lambda self, x: self.down(self.act(self.gate(x)) * self.up(x) * SCALE),
        lambda self, x: self.down(self.act(self.gate(x).clamp(max=10)) * self.up(x)),
        lambda self, x: self.down(self.drop(self.act(self.gate(x)) * self.up(x))),
        lambda self, x: self.down(self.act(self.gate(x)) * self.gate(x)),
        lambda self, x: self.down(self.act(self.gate(x)) + self.up(x)),
        lambda self, x: self.down(self.act(self.gate(x)) * self.up(x)) + x,
        lambda self, x, mask=None: self.down(self.act(self.gate(x)) * self.up(x)),
        torch.enable_grad()(Mlp.forward),
    ],
)
def test_any_other_forward_gets_only_its_activation(forward):
    assert_swaps(mlp_with(forward), ACTIVATION_ONLY)


def test_other_activations_and_patched_modules_are_left():
    class Scaled(nn.SiLU):
        def forward(self, x):
            return 2 * super().forward(x)

    assert_swaps(mlp_with(Mlp.forward, act=nn.GELU()), {})
    assert_swaps(mlp_with(Mlp.forward, act=Scaled()), {})
    assert_swaps(mlp_with(Mlp.forward, act=nn.SiLU(inplace=True)), ACTIVATION_ONLY)
    model = Mlp()
    model.forward = torch.sin
    assert swap(model) == ACTIVATION_ONLY
    model = Mlp()
    model.act.forward = torch.sin
    assert swap(model) == {}


def test_projections_draw_random_numbers_in_their_stock_order():
    noisy = {name: nn.Sequential(nn.Dropout(), nn.Linear(8, 12)) for name in ("gate", "up")}
    assert_swaps(mlp_with(lambda s, x: s.down(s.up(x) * s.act(s.gate(x))), **noisy), FUSED)


HOOKS = {
    "forward": lambda m: m.register_forward_hook(lambda _, given, y: 2 * y),
    "pre": lambda m: m.register_forward_pre_hook(lambda _, given: 2 * given[0]),
    "backward": lambda m: m.register_full_backward_hook(lambda _, dx, dy: (2 * dx[0],)),
    "backward_pre": lambda m: m.register_full_backward_pre_hook(lambda _, dy: (2 * dy[0],)),
    "patch": lambda m: setattr(m, "forward", lambda x: 2 * type(m).forward(m, x)),
}


@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.parametrize("name", ["", "gate", "act", "down"])
def test_hooks_run_whenever_they_were_added(name, hook):
    stock, x = Mlp(), torch.randn(5, 8)
    early, late = copy.deepcopy(stock), copy.deepcopy(stock)
    swap(late)
    for model in (stock, early, late):
        HOOKS[hook](model.get_submodule(name))
    swap(early)
    assert_close([step(early, x), step(late, x)], [step(stock, x)] * 2)


def test_global_hooks_run():
    stock, x = Mlp(), torch.randn(5, 8)
    ours = assert_swaps(stock, FUSED)
    with nn.modules.module.register_module_forward_hook(lambda _, given, y: y / 2):
        assert_close(step(ours, x), step(stock, x))


def test_children_may_change_after_the_swap():
    stock, x = Mlp(), torch.randn(5, 8)
    ours = assert_swaps(stock, FUSED)
    for model in (stock, ours):
        nn.utils.parametrizations.weight_norm(model.down)
    assert_close(step(ours, x), step(stock, x))
    stock.act = ours.act = nn.Tanh()
    assert_close(step(ours, x), step(stock, x))


def test_a_swapped_module_is_still_itself():
    model, x = Mlp(), torch.randn(5, 8)
    held = [*model.modules(), *model.parameters()]
    swap(model)
    assert list(map(id, held)) == list(map(id, [*model.modules(), *model.parameters()]))
    assert isinstance(model, Mlp) and type(model).__name__ == "Mlp"
    assert torch.equal(model(hidden=x), model(x))
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert type(other) is type(model)
        assert other.down is not model.down
        assert torch.equal(other(x), model(x))
    assert torch.equal(torch.fx.symbolic_trace(model)(x), model(x))
    if hasattr(torch.jit, "trace"):
        assert torch.equal(torch.jit.trace(model, x)(2 * x), model(2 * x))


def test_a_compiled_mlp_saves_half_too():
    stock, x = Mlp(), torch.randn(5, 8)
    ours = torch.compile(assert_swaps(stock, FUSED), fullgraph=True, backend="aot_eager")
    assert_close(step(ours, x)[:2], step(stock, x)[:2])
    assert wide_tensors_saved(ours) == 2


def test_autocast():
    stock, x = Mlp(), torch.randn(5, 8)
    ours = assert_swaps(stock, FUSED)
    with torch.autocast("cpu"):
        assert_close(step(ours, x), step(stock, x), rtol=0.03, atol=0.03)


def test_silu_anywhere():
    shared = nn.SiLU(inplace=True)
    stock = nn.Sequential(
        nn.Linear(8, 8), shared, nn.Sequential(nn.Linear(8, 8), shared, nn.SiLU())
    )
    ours = assert_swaps(stock, {"1": "SiLU", "2.2": "SiLU"})
    assert isinstance(ours[2][1], sluice.torch.SiLU) and ours[2][1].inplace


@pytest.mark.parametrize("activation", [nn.SiLU(), mlp_with(lambda _, x: functional.silu(x))])
def test_a_lone_activation_is_left_for_the_compiler_to_fuse(activation):
    assert swap(activation)[""] == "SiLU"
    # Only Sluice gives the limit.
    x = torch.tensor(-torch.inf)
    assert activation(x) == 0
    assert torch.compile(activation, fullgraph=True, backend="eager")(x).isnan()
