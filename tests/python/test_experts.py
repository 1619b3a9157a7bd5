"""Row counts, routing weights, 16-bit results and Step's clamp, on NumPy arrays."""

import ctypes
import mmap

import ml_dtypes
import numpy as np
import pytest
import sluice
from quantized_references import assert_same_bits
from test_formats import ARRANGEMENTS, GATINGS, normal, untouched_like

BF16 = ml_dtypes.bfloat16
# In ULP: forward, and the gradients.
BOUNDS = {np.float32: (5, 7), np.float16: (0.65, 1), BF16: (0.55, 1)}


@pytest.fixture
def random():
    return np.random.default_rng(18)


def exact(gate, up, weights, dy, gating):
    """y, dgate, the size of dgate's terms, dup, and the terms of dweights."""
    beta, gate_max, up_limit, up_offset = map(float, np.float32(gating))
    gate, up, dy, w = (x.astype(np.float64) for x in (gate, up, dy, weights[..., None]))
    g, u = np.minimum(gate, gate_max), up.clip(-up_limit, up_limit) + up_offset
    s = 1 / (1 + np.exp(-beta * g))
    outer = (gate <= gate_max) * s * u * w * dy
    dgate, size = outer * (1 + beta * g * (1 - s)), outer * (1 + abs(beta * g) * (1 - s))
    return g * s * u * w, dgate, size, (abs(up) <= up_limit) * g * s * w * dy, g * s * u * dy


def assert_within(bound, actual, expected, size=None):
    info = ml_dtypes.finfo(actual.dtype)
    size = np.maximum(abs(expected if size is None else size), float(info.smallest_normal))
    ulp = 2 ** np.floor(np.log2(size)) * float(info.eps)
    assert (abs(actual.astype(np.float64) - expected) / ulp).max(initial=0) <= bound


@pytest.mark.parametrize("gating", GATINGS)
@pytest.mark.parametrize("dtype", BOUNDS)
def test_weighted_results_and_gradients_are_within_their_bounds(dtype, gating, random):
    for shape in [(5,), (7, 1), (2, 3, 2, 131), (9, 3420)]:
        gate, up, dy = normal(random, 3, *shape).astype(dtype)
        weights = np.asarray(normal(random, *shape[:-1]))
        y, dgate, size, dup, terms = exact(gate, up, weights, dy, gating)
        forward, backward = BOUNDS[dtype]
        assert_within(forward, sluice.swiglu(gate, up, gating, weights=weights), y)
        gradients = sluice.swiglu_backward(gate, up, dy, gating, weights=weights)
        assert_within(backward, gradients[0], dgate, size)
        assert_within(backward, gradients[1], dup)
        assert (gradients[2].shape, gradients[2].dtype) == (weights.shape, np.float32)
        # From 16-bit inputs, each term has about the accuracy of that type.
        tolerance = 1e-6 if dtype == np.float32 else float(ml_dtypes.finfo(dtype).eps) / 4
        assert (abs(gradients[2] - terms.sum(-1)) <= tolerance * abs(terms).sum(-1)).all()


@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_float32_to_16_bits(dtype, random):
    for shape in [(), (33,), (4, 5, 301)]:
        gate, up = map(np.asarray, normal(random, 2, *shape))
        y = sluice.swiglu(gate, up, sluice.GPT_OSS, dtype=dtype)
        assert (y.shape, y.dtype) == (shape, dtype)
        expected = exact(gate, up, np.ones(shape[:-1]), gate, sluice.GPT_OSS)[0]
        assert_within(BOUNDS[dtype][0], y, expected)
        out = np.empty(shape[::-1], dtype).T
        assert sluice.swiglu(gate, up, sluice.GPT_OSS, out=out) is out
        assert_same_bits(out, y)


def test_weights_of_any_floating_type_and_strides(random):
    gate, up = normal(random, 2, 3, 4, 50)
    weights = normal(random, 4, 3).T
    for given in (
        weights,
        weights[::-1],
        weights.astype(BF16),
        np.broadcast_to(weights[0], (3, 4)),
    ):
        expected = sluice.swiglu(gate, up, weights=given.astype(np.float32, order="C"))
        assert_same_bits(sluice.swiglu(gate, up, weights=given), expected)


def every_result(gate, up, dy, gating, out=None, **options):
    y = sluice.swiglu(gate, up, gating, **options, out=out and out[0])
    return y, *sluice.swiglu_backward(gate, up, dy, gating, **options, out=out and out[1:])


@pytest.mark.parametrize("arrangement", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
@pytest.mark.parametrize("dtype", BOUNDS)
def test_live_rows_are_as_without_counts_and_dead_ones_zero_or_kept(dtype, arrangement, random):
    for trial in range(12):
        experts, rows, cols = random.integers(1, (5, 9, 200))
        counts = random.integers(0, rows + 1, experts, np.int32)
        dead = np.arange(rows) >= counts[:, None]
        data, gating = normal(random, 3, experts, rows, cols).astype(dtype), GATINGS[trial % 3]
        options = {"weights": normal(random, experts, rows)} if trial % 2 else {}
        expected = every_result(*data, gating, **options)
        for array in (*data, *options.values()):
            array[dead] = np.nan
        out = [
            untouched_like(array.T).T if trial > 7 else untouched_like(array) for array in expected
        ]
        for given in (None, out):
            results = every_result(
                *arrangement(data[:2]),
                data[2],
                gating,
                given,
                counts=counts[::-1].copy()[::-1],
                **options,
            )
            for actual, whole in zip(given or results, expected, strict=True):
                whole[dead] = untouched_like(whole)[dead] if given else 0
                assert_same_bits(actual, whole)


@pytest.mark.parametrize("step", [1, -1])
def test_dead_rows_may_be_inaccessible(step):
    """A negative step makes the package copy the rows."""
    rows, cols, counts = 3, mmap.PAGESIZE // 4, np.int32([2, 0, 1])
    memory = mmap.mmap(-1, 3 * rows * mmap.PAGESIZE)
    x = np.frombuffer(memory, np.float32).reshape(3, rows, cols)
    x[:] = 2
    for expert, count in enumerate(counts):
        start, size = x[expert, count:].ctypes.data, int(rows - count) * mmap.PAGESIZE
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(start), ctypes.c_size_t(size), 0) == 0
    view = x[..., ::step]
    expected = sluice.swiglu(view, view, counts=counts)
    assert sluice.swiglu_backward(view, view, view, counts=counts)[0][2, 0].all()
    assert sluice.swiglu_quantize(view, view, "mxfp4", counts=counts)[0][2, 0].all()
    sluice.swiglu(view, view, counts=counts, out=view)
    assert (x[0, :2] == expected[0, :2]).all() and (x[2, 0] == expected[2, 0]).all()


def test_results_do_not_depend_on_threads(random):
    gate, up, dy = normal(random, 3, 4, 64, 2048)
    options = {"weights": normal(random, 4, 64), "counts": np.int32([64, 3, 0, 41])}
    expected = every_result(gate, up, dy, sluice.Gating(), **options)
    sluice.set_num_threads(3)
    try:
        results = every_result(gate, up, dy, sluice.Gating(), **options)
    finally:
        sluice.set_num_threads(1)
    for pair in zip(results, expected, strict=True):
        assert_same_bits(*pair)


@pytest.mark.parametrize("shape", [(0, 3, 4), (2, 0, 4), (2, 3, 0)])
def test_empty_arrays(shape):
    x, counts = np.ones(shape, np.float32), np.full(shape[0], shape[1], np.int32)
    weights = np.ones(shape[:2], np.float32)
    *results, dweights = every_result(x, x, x, sluice.Gating(), weights=weights, counts=counts)
    assert [result.shape for result in results] == [shape] * 3
    assert_same_bits(dweights, 0 * weights)


@pytest.mark.parametrize("limit", [0.01, 1, 7, 16, 100])
def test_the_step_preset_clamps_after_silu(limit, random):
    gate, up = limit * normal(random, 2, 1000)
    wide = gate.astype(np.float64).clip(-700)
    expected = np.minimum(wide / (1 + np.exp(-wide)), limit) * up.clip(-limit, limit)
    y = sluice.swiglu(gate, up, sluice.Gating.step(limit))
    np.testing.assert_allclose(y, expected, rtol=1e-6, atol=1e-40)


def test_bad_options_name_their_cause_and_write_nothing():
    x, weights, counts = (
        np.ones((2, 3, 4), np.float32),
        np.ones((2, 3), np.float32),
        np.int32([1, 2]),
    )
    out, half = np.zeros_like(x), x.astype(np.float16)

    def forward(x=x, **options):
        return lambda: sluice.swiglu(x, x, **options)

    def backward(**options):
        return lambda: sluice.swiglu_backward(x, x, x, **options)

    for error, cause, call in [
        (sluice.Error, r"\(2, 3, 4\), and weights is \(2, 3, 1\)", forward(weights=x[..., :1])),
        (
            sluice.Error,
            r"gate is \(\), and weights",
            forward(x[0, 0, 0, ...], weights=x[0, 0, 0, ...]),
        ),
        (sluice.Error, "weights is int8", forward(weights=weights.astype(np.int8))),
        (TypeError, "weights is float64", forward(weights=weights.astype(float))),
        (TypeError, "weights must be a NumPy array, not float", forward(weights=0.5)),
        (TypeError, "counts must be int32, not int64", forward(counts=counts.astype(int))),
        (TypeError, "counts must be int32, not float32", forward(counts=weights[:, 0])),
        (TypeError, "counts must be a NumPy array, not list", forward(counts=[1, 2])),
        (TypeError, "gate is int32", forward(counts)),
        (sluice.Error, r"\[E, T, H\], but gate is \(2, 4\)", forward(x[:, 0], counts=counts)),
        (sluice.Error, r"counts is \(1,\)", forward(counts=counts[:1])),
        (sluice.Error, "a count is negative", forward(counts=np.int32([1, -1]), out=out)),
        (sluice.Error, "more than the T rows", forward(counts=np.int32([1, 4]), out=out[::-1])),
        (sluice.Error, "more than the T rows", forward(counts=np.int32([2**31 - 1, 0]))),
        (sluice.Error, "from float16, a result is float16, not float32", forward(half, out=out)),
        (sluice.Error, "or bfloat16, not int8", forward(dtype=np.int8)),
        (sluice.Error, "result is float16, and out is float32", forward(dtype="float16", out=out)),
        (sluice.Error, "overlaps", forward(weights=out.ravel()[:6].reshape(2, 3), out=out)),
        (sluice.Error, r"\(dgate, dup, dweights\)", backward(weights=weights, out=(out, out))),
        (
            TypeError,
            "each member of out must be an array",
            backward(counts=counts, out=(out, None)),
        ),
        (sluice.Error, "limit must be positive, not 0", lambda: sluice.Gating.step(0)),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert not out.any()
