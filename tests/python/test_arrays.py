"""The package on NumPy arrays."""

import itertools
import sys
import threading
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import sluice

random = np.random.default_rng(9)


def normal(*shape, dtype=np.float32):
    return np.asarray(3 * random.standard_normal(shape)).astype(dtype)


def exact_swish(x, beta=1.0):
    x = x.astype(np.float64)
    return x / (1 + np.exp(-beta * x))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("shape", [(), (1,), (0, 3), (3, 0, 2), (7,), (3, 5), (2, 1, 3, 4, 5)])
def test_any_rank(shape, dtype):
    gate, up = normal(*shape, dtype=dtype), normal(*shape, dtype=dtype)
    y = sluice.swiglu(gate, up)
    assert (y.shape, y.dtype) == (shape, dtype)
    exact = exact_swish(gate) * up.astype(np.float64)
    tolerance = 4 * float(ml_dtypes.finfo(dtype).eps)
    np.testing.assert_allclose(y.astype(np.float64), exact, rtol=tolerance, atol=1e-7)


def random_view(shape):
    order = random.permutation(len(shape))
    steps = [int(step) for step in random.choice([1, 1, 1, 2, -1], len(shape))]
    whole = normal(*(shape[axis] * abs(steps[axis]) for axis in order)).transpose(order.argsort())
    return whole[tuple(slice(None, None, step) for step in steps)]


def test_any_strides():
    for _ in range(500):
        shape = tuple(random.integers(1, 5, random.integers(1, 5)))
        gate, up, out = (random_view(shape) for _ in range(3))
        if random.integers(4) == 0:
            up = np.broadcast_to(up[..., :1], shape)
        assert sluice.swiglu(gate, up, out=out) is out
        np.testing.assert_array_equal(out, sluice.swiglu(gate.copy(), up.copy()))


def test_strides_that_split_elements():
    records = np.zeros(9, [("flag", "u1"), ("x", "f4")])
    records["x"] = normal(9)
    expected = sluice.silu(records["x"].copy())
    sluice.silu(records["x"], out=records["x"])
    np.testing.assert_array_equal(records["x"], expected)
    assert not records["flag"].any()


def test_views_that_collapse_are_not_copied():
    packed, out = normal(4, 8, 2, 4096), normal(4, 8, 4096)
    channels_last = normal(8, 32, 32, 16).transpose(0, 3, 1, 2)
    tracemalloc.start()
    sluice.swiglu(packed[:, :, 0], packed[:, :, 1], out=out)
    sluice.silu(channels_last, out=channels_last)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000


def test_gradients_in_place():
    gate, up, dy = normal(3, 3, 50)
    expected = sluice.swiglu_backward(gate, up, dy, sluice.GPT_OSS)
    sluice.swiglu_backward(gate, up, dy, sluice.GPT_OSS, out=(gate, up))
    np.testing.assert_array_equal((gate, up), expected)


def test_silu_and_swish_gradients_are_within_their_bound():
    x, dy = normal(2, 3, 50)
    s = 1 / (1 + np.exp(-x.astype(np.float64)))
    ulp = np.spacing((s * (1 + abs(x) * (1 - s)) * abs(dy)).astype(np.float32))
    for dx in (sluice.silu_backward(x, dy), sluice.swish_backward(x, 1, dy)):
        assert (abs(dx - s * (1 + x * (1 - s)) * dy) <= 6 * ulp).all()


def test_a_beta_for_each_channel_in_any_layout():
    for shape in [(3,), (2, 3), (2, 3, 4), (1, 3, 1), (2, 3, 4, 5), (0, 3, 2), (2, 3, 0)]:
        for axis, _ in itertools.product(range(len(shape)), range(12)):
            x, dy, beta = random_view(shape), random_view(shape), normal(shape[axis]) / 3
            others = tuple(other for other in range(x.ndim) if other != axis)
            spread = np.expand_dims(beta, others).astype(np.float64)
            np.testing.assert_allclose(
                sluice.swish(x, beta, axis=axis), exact_swish(x, spread), rtol=1e-6
            )
            s = 1 / (1 + np.exp(-spread * x))
            _, dbeta = sluice.swish_backward(x, beta, dy, axis=axis)
            np.testing.assert_allclose(
                dbeta, (dy * x * x * s * (1 - s)).sum(others), rtol=1e-4, atol=1e-3
            )


def test_fp8_codes_match_ml_dtypes_ties_and_subnormals_included():
    every = np.arange(1 << 16, dtype=np.uint32) << 16
    up = np.concatenate([every, every + 1, every - 1]).view(np.float32)
    up = up[~np.isnan(up) & (abs(up) < 1e30)]
    # silu(64) is 64 in f32, so with that scale the quotient is `up` itself.
    codes = sluice.swiglu_quantize(np.full_like(up, 64), up, ml_dtypes.float8_e4m3fn, scale=64)
    expected = up.clip(-448, 448).astype(ml_dtypes.float8_e4m3fn)
    np.testing.assert_array_equal(codes.view(np.uint8), expected.view(np.uint8))


@pytest.mark.parametrize("group", [0, 32, 128])
def test_dynamic_scales_restore_the_values(group):
    gate, up = normal(2, 2, 3, 2880)
    codes, scales = sluice.swiglu_quantize(gate, up, np.int8, group=group)
    steps = scales.repeat(group or 2880, -1)[..., :2880]
    assert (abs(codes * steps - sluice.swiglu(gate, up)) <= 0.5001 * steps).all()


def test_int8_lookup():
    x = np.arange(-128, 128, dtype=np.int8).reshape(4, 8, 8)
    y = sluice.lookup(x, sluice.swish_table(np.int8, (0.0625, 3), (0.03125, -100)))
    exact = np.rint(exact_swish((x.astype(int) - 3) * 0.0625) / 0.03125) - 100
    np.testing.assert_array_equal(y, exact.clip(-128, 127))


def test_bad_input_names_its_cause():
    x = normal(8)
    read_only = np.broadcast_to(x, (8,))
    for error, cause, call in [
        (TypeError, "float64", lambda: sluice.silu(x.astype(float))),
        (TypeError, "byte-swapped", lambda: sluice.silu(x.astype(">f4"))),
        (TypeError, "list", lambda: sluice.silu([1.0])),
        (TypeError, "list", lambda: sluice.swiglu(x, [1.0])),
        (ValueError, "read-only", lambda: sluice.silu(x, out=read_only)),
        (sluice.Error, r"gate is \(8,\), and up is \(4,\)", lambda: sluice.swiglu(x, x[:4])),
        (sluice.Error, "shapes", lambda: sluice.silu(x, out=normal(2, 4))),
        (
            sluice.Error,
            "float32, and up is float16",
            lambda: sluice.swiglu(x, x.astype(np.float16)),
        ),
        (sluice.Error, "overlaps", lambda: sluice.silu(x[1:], out=x[:-1])),
        (sluice.Error, "beta", lambda: sluice.swish(x, float("nan"))),
        (sluice.Error, "beta", lambda: sluice.swish(x, normal(4), axis=0)),
        (sluice.Error, "float32, not float16", lambda: sluice.swish(x, np.ones(1, np.float16))),
        (sluice.Error, "a Gating needs", lambda: sluice.swiglu(x, x, sluice.Gating(up_limit=0))),
        (sluice.Error, "a pair", lambda: sluice.swiglu_backward(x, x, x, out=[x])),
        (sluice.Error, "not float32", lambda: sluice.swish_table(np.float32, (1, 0), (1, 0))),
        (sluice.Error, "zero point", lambda: sluice.swish_table(np.int8, (1, 200), (1, 0))),
        (TypeError, "must be a sluice.Gating, not None", lambda: sluice.swiglu(x, x, None)),
        (TypeError, "swish_table", lambda: sluice.lookup(x, None)),
        (sluice.Error, "group", lambda: sluice.swiglu_quantize(x, x, np.int8, group=5)),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_the_gil_is_released():
    x = np.ones(1 << 24, np.float32)
    may_go, went = threading.Event(), []
    other = threading.Thread(target=lambda: went.append(may_go.wait()))
    interval = sys.getswitchinterval()
    # The other thread can then run only when this one gives up the GIL of its own accord.
    sys.setswitchinterval(1000)
    try:
        other.start()
        may_go.set()
        assert any(sluice.silu(x, out=x) is x and went for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_old_name_of_the_v4_preset_says_what_to_use():
    assert sluice.Gating(gate_max=10, up_limit=10) == sluice.DEEPSEEK_V4
    with pytest.raises(ImportError, match=r"DEEPSEEK_V4.*V3"):
        from sluice import DEEPSEEK  # noqa: F401
    assert not hasattr(sluice, "anything_else")
