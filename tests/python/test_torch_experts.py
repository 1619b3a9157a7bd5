"""Experts and quantised formats on tensors: types, autograd, and outputs under tracers."""

from functools import partial

import expert_peers
import numpy as np
import pytest
import sluice
import sluice.torch
import torch
from quantized_references import assert_same_bits
from test_formats import FORMATS, UNTOUCHED
from torch.autograd import grad
from torch.nn.functional import silu
from torch.testing import assert_close
from torch_cases import assert_near, exact, gpt_oss, leaf

COUNTS = torch.tensor([5, 0, 2], dtype=torch.int32)
DEAD = torch.arange(5) >= COUNTS[:, None]
LAYOUTS = ("row_major", "column_major", "tiled")


def as_numpy(tensor):
    dtype = np.dtype(str(tensor.dtype).removeprefix("torch."))
    return tensor.contiguous().view(torch.uint8).numpy().view(dtype)


def padded_with_nan(*shape, dtype=torch.float32):
    x = leaf(3, 5, *shape, dtype=dtype)
    x.data[DEAD] = torch.nan
    return x


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("name", "group"), FORMATS)
def test_tensors_meta_tensors_and_formulas_agree_with_numpy(name, group, layout):
    gate, up = torch.full((3, 5, 131), 64.0), padded_with_nan(131).detach()
    up[0, 0], up[0, 1, 40], up[0, 2, 70], up[0, 3] = 0, torch.inf, torch.nan, up[0, 3] * 1e-39
    # Powers of two keep the formula's y exact, and small integers give ties.
    up[0, 4], weights = up[0, 4].round(), 2.0 ** -torch.randint(4, 9, (3, 5))
    scale = torch.tensor([0.3, 1, 2]) if name == "nvfp4" else None

    def quantize(convert, counts):
        given = (
            gate,
            up,
            weights,
            counts,
            scale if scale is None or counts is not None else scale[0],
        )
        g, u, w, c, s = (None if x is None else convert(x) for x in given)
        options = {"global_scale": s, "group": group, "scale_layout": layout}
        return (g, u, w, c, s), sluice.swiglu_quantize(g, u, name, weights=w, counts=c, **options)

    formula = sluice.torch.decompositions()[torch.ops.sluice.fused_swiglu_quantize.default]
    for counts in (None, COUNTS):
        tensors, actual = quantize(torch.clone, counts)
        by_formula = formula(*tensors, sluice.Gating(), name, None, group, False, layout)
        _, expected = quantize(torch.Tensor.numpy, counts)
        _, meta = quantize(lambda x: x.to("meta"), counts)
        for k in range(2):
            assert_same_bits(as_numpy(actual[k]), expected[k])
            assert_same_bits(as_numpy(by_formula[k]), expected[k])
            assert (meta[k].shape, meta[k].dtype) == (actual[k].shape, actual[k].dtype)


def test_pytorch_reads_mxfp8_in_its_own_types():
    gate, up = 3 * torch.randn(2, 9, 256)
    y = sluice.swiglu(gate, up).view(9, 8, 32)
    codes, scales = sluice.swiglu_quantize(gate, up, "mxfp8")
    assert (codes.dtype, scales.dtype) == (torch.float8_e4m3fn, torch.float8_e8m0fnu)
    quotient = y / scales.float()[..., None]
    assert ((quotient.abs().amax(-1) > 224) & (quotient.abs().amax(-1) <= 448)).all()
    assert torch.equal(codes.float(), quotient.to(codes.dtype).float().flatten(1))


ARRANGEMENTS = {
    "separate": lambda gate, up, **options: sluice.swiglu(gate, up, **options),
    "packed": lambda gate, up, **options: sluice.torch.swiglu(torch.cat([gate, up], -1), **options),
    "interleaved": lambda gate, up, **options: sluice.torch.swiglu(
        torch.stack([gate, up], -1).flatten(-2), interleaved=True, **options
    ),
}


@pytest.mark.parametrize("backend", [None, "aot_eager"])
@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_padding_full_of_nan_reaches_no_gradient(arrangement, backend):
    def layer(activation, gate, up, weights, down):
        return activation(gate, up, weights) @ down

    def ours(gate, up, weights):
        options = {"gating": sluice.GPT_OSS, "weights": weights, "counts": COUNTS}
        return ARRANGEMENTS[arrangement](gate, up, **options)

    def stock(gate, up, weights):
        gate, up, weights = (
            x.masked_fill(DEAD[..., None], 0) for x in (gate, up, weights[..., None])
        )
        return gpt_oss(gate, up) * weights

    inputs = padded_with_nan(37), padded_with_nan(37), padded_with_nan(), leaf(3, 37, 4)
    references, doutput = exact(inputs), torch.randn(3, 5, 4)
    run = torch.compile(layer, fullgraph=True, backend=backend) if backend else layer
    actual, expected = run(ours, *inputs), layer(stock, *references)
    assert_near(actual, expected)
    assert_near(grad(actual, inputs, doutput), grad(expected, references, doutput))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_gradients_have_the_types_of_their_inputs(dtype):
    inputs = gate, up, weights = leaf(4, 50), leaf(4, 50), leaf(4, dtype=dtype)
    y = sluice.swiglu(gate, up, weights=weights, dtype=dtype)
    expected = (silu(gate) * up * weights[:, None].float()).to(dtype)
    assert_close(y, expected)
    dy = torch.randn_like(y)
    assert_close(grad(y, inputs, dy), grad(expected, inputs, dy))


def test_weights_alone_may_require_a_gradient():
    (gate, up), weights = torch.randn(2, 4, 50), leaf(4)
    sluice.swiglu(gate, up, weights=weights).sum().backward()
    assert_close(weights.grad, (silu(gate) * up).sum(-1))
    with pytest.raises(RuntimeError, match="no gradient"):
        sluice.swiglu_quantize(gate, up, "mxfp8", weights=weights)
    with pytest.raises(RuntimeError, match="out="):
        sluice.swiglu(gate, up, weights=weights, out=gate)


class Writer(torch.nn.Module):
    """Every kind of output, or without any, their new counterparts."""

    def forward(self, gate, up, weights, counts, *out):
        out, options = out or [None] * 11, {"weights": weights, "counts": counts}

        def quantize(name, layout, k):
            pair = None if out[k] is None else out[k : k + 2]
            return sluice.swiglu_quantize(
                gate, up, name, group=32, scale_layout=layout, out=pair, **options
            )

        return (
            sluice.swiglu(
                gate, up, sluice.Gating.step(2), dtype=torch.bfloat16, out=out[0], **options
            ),
            *sluice.swiglu_backward(
                gate, up, up, out=None if out[1] is None else out[1:4], **options
            ),
            sluice.swiglu_quantize(
                gate, up, torch.int8, scale=weights[0, :3].abs(), out=out[4], **options
            ),
            *quantize("mxfp8", "row_major", 5),
            *quantize("mxfp4", "tiled", 7),
            *quantize("int8", "column_major", 9),
        )


TRACERS = {
    "aot_eager": lambda _: torch.compile(
        Writer(), fullgraph=True, backend="aot_eager", dynamic=True
    ),
    "inductor": lambda _: torch.compile(Writer(), fullgraph=True),
    "export": lambda example: torch.export.export(Writer(), example).module(),
}


@pytest.mark.parametrize(
    "tracer", ["aot_eager", "export", pytest.param("inductor", marks=pytest.mark.slow)]
)
def test_a_trace_follows_new_counts_and_keeps_dead_rows(tracer):
    data = [padded_with_nan(*shape).detach() for shape in ((70,), (70,), ())]
    models = Writer()(*data, COUNTS)

    def outputs():
        return [
            torch.empty_like(y).view(torch.uint8).fill_(UNTOUCHED).view(y.dtype) for y in models
        ]

    traced = TRACERS[tracer]((*data, COUNTS, *(y.clone() for y in models)))
    for counts in (COUNTS, COUNTS // 2):
        actual, expected = outputs(), outputs()
        traced(*data, counts, *actual)
        Writer()(*data, counts, *expected)
        for pair in zip(actual, expected, strict=True):
            assert_same_bits(*map(as_numpy, pair))


def test_a_compiled_call_writes_straight_to_out():
    (gate, up), out = torch.randn(2, 3, 5, 8), torch.zeros(3, 5, 8)
    graphs = []
    call = partial(sluice.swiglu, counts=COUNTS)
    compiled = torch.compile(call, fullgraph=True, backend=lambda g, _: graphs.append(g) or g)
    assert compiled(gate, up, out=out) is out
    calls = [str(node.target) for node in graphs[0].graph.nodes if node.op.startswith("call")]
    assert calls == ["sluice.fused_swiglu_into.default"]
    assert torch.equal(out, call(gate, up))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_errors_name_what_is_wrong(device):
    x, counts = torch.ones(3, 5, 8, device=device), COUNTS.to(device)
    elsewhere = COUNTS.to("meta" if device == "cpu" else "cpu")
    swiglu, quantize = partial(sluice.swiglu, x, x), partial(sluice.swiglu_quantize, x, x)
    for error, cause, call in [
        (sluice.Error, r"weights is \(5, 8\)", lambda: swiglu(weights=x[0])),
        (sluice.Error, r"counts is \(2,\)", lambda: swiglu(counts=counts[:2])),
        (sluice.Error, "devices differ.*counts on", lambda: swiglu(counts=elsewhere)),
        (TypeError, "counts must be int32, not int64", lambda: swiglu(counts=counts.long())),
        (TypeError, "counts must be a tensor, not list", lambda: swiglu(counts=[1, 2, 3])),
        (TypeError, "weights is float64", lambda: swiglu(weights=x[..., 0].double())),
        (TypeError, "up must be a tensor", lambda: sluice.swiglu(x, None, counts=counts)),
        (sluice.Error, "not float64", lambda: swiglu(dtype=torch.float64)),
        (sluice.Error, "not mxfp8", lambda: swiglu(dtype="mxfp8")),
        (sluice.Error, "not mxfp6", lambda: quantize("mxfp6")),
        (TypeError, "a scale must be a number", lambda: quantize("nvfp4", global_scale=[1, 2])),
        (sluice.Error, "not 16", lambda: quantize("mxfp8", group=16)),
        (sluice.Error, "scale is given", lambda: quantize(torch.int8, scale=1, group=32)),
        (sluice.Error, "neither one value", lambda: quantize("nvfp4", global_scale=x[:, 0, 0])),
        (sluice.Error, "int8, and out is float32", lambda: quantize(torch.int8, scale=1, out=x)),
        (sluice.Error, "no axes", lambda: sluice.swiglu_quantize(x[0, 0, 0], x[0, 0, 0], "mxfp4")),
    ]:
        with pytest.raises(error, match=cause):
            call()


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("layout", [torch.jagged, torch.strided])
def test_nested_tensors_are_refused(layout):
    x = torch.nested.nested_tensor([torch.ones(2, 8), torch.ones(3, 8)], layout=layout)
    for call in (sluice.swiglu, sluice.swiglu_quantize):
        with pytest.raises(sluice.Error, match="a nested tensor takes no"):
            call(x, x, dtype=torch.float16 if call is sluice.swiglu else "mxfp8")


def test_vmap_over_no_samples():
    x = torch.ones(0, 3, 64)
    codes, scales = torch.vmap(partial(sluice.swiglu_quantize, dtype="mxfp4"))(x, x)
    assert (codes.shape, scales.shape) == ((0, 3, 32), (0, 3, 2))


@pytest.mark.parametrize("name", expert_peers.FORMATS)
def test_the_benchmark_s_peers_compute_the_same_formats(name):
    gate, up = torch.full((9, 256), 64.0), torch.randn(9, 256) / 64
    scale = expert_peers.GLOBAL_SCALE if name == "nvfp4" else None
    ours = sluice.swiglu_quantize(gate, up, name, global_scale=scale)
    for pair in zip(ours, expert_peers.FORMATS[name](gate, up), strict=True):
        assert torch.equal(*(result.view(torch.uint8) for result in pair))
