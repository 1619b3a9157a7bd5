"""Quantised results and scale layouts, on NumPy arrays."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import quantized_references as reference
import sluice
from quantized_references import E8M0, FP4, FP8, assert_same_bits

BLOCK_FORMATS = ("mxfp8", "mxfp4", "nvfp4")
FORMATS = [
    *((name, 0) for name in reference.GROUP),
    ("mxfp8", 128),
    ("mxfp4", 64),
    ("float8_e4m3fn", 128),
    ("int8", 32),
]
GATINGS = (sluice.Gating(), sluice.GPT_OSS, sluice.Gating.step(2))
UNTOUCHED = 0x5A


@pytest.fixture
def random():
    return np.random.default_rng(18)


def normal(random, *shape):
    return (3 * random.standard_normal(shape)).astype(np.float32)


def untouched_like(array):
    return np.full((*array.shape, array.itemsize), UNTOUCHED, np.uint8).view(array.dtype)[..., 0]


def check_values(values, name, **options):
    """Quantises exactly these values: silu(64) is 64 in float32, and the weight undoes that."""
    up = np.asarray(values, np.float32)
    gate, weights = np.full_like(up, 64), np.full(up.shape[:-1], 1 / 64, np.float32)
    results = sluice.swiglu_quantize(gate, up, name, weights=weights, **options)
    for actual, expected in zip(results, reference.quantized(up, name, **options), strict=True):
        assert_same_bits(actual, expected)
    return results


def with_neighbours(values):
    values = np.asarray(values, np.float32)
    with np.errstate(over="ignore"):
        return np.concatenate([values, np.nextafter(values, 0), np.nextafter(values, np.inf)])


def magnitudes_and_ties(dtype, count):
    magnitudes = np.arange(count, dtype=np.uint8).view(dtype).astype(np.float32)
    return with_neighbours([*magnitudes, *(magnitudes[1:] + magnitudes[:-1]) / 2])


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_every_code_and_tie(name):
    largest, group = reference.LARGEST[name], reference.GROUP[name]
    values = magnitudes_and_ties(*((FP8, 127) if name == "mxfp8" else (FP4, 8))).clip(0, largest)
    values = np.concatenate([values, -values])
    # Each value visits every column of a group, whose last column fixes the scale.
    rows = np.stack([np.roll(values, k) for k in range(group - 1)] + [0 * values + largest], -1)
    # NVFP4's scales are not all powers of two, so its ties need a true quotient.
    scales = (1, 2**-9, 1.875, 13, 448) if name == "nvfp4" else (1, 2.0**-120, 2.0**110)
    for scale in scales:
        codes, _ = check_values(rows * np.float32(scale), name)
        every = 254 if name == "mxfp8" else 16
        assert len(np.unique(codes.view(np.uint8) & (255 if name == "mxfp8" else 15))) == every


@pytest.mark.parametrize("name", ["mxfp8", "mxfp4"])
def test_every_e8m0_scale_at_its_edges(name):
    edges = reference.LARGEST[name] * 2.0 ** np.arange(-160, 128)
    amax = with_neighbours([*edges[edges < 3e38], 3.4e38])
    _, scales = check_values(amax[:, None] * np.float32([1, -0.3, 0.01]), name)
    assert {*scales.view(np.uint8).ravel()} == {*range(248 if name == "mxfp8" else 254)}


@pytest.mark.parametrize("global_scale", [1, 0.37, 2688, 2.0**-100, 3e30])
def test_every_nvfp4_scale_and_tie(global_scale):
    amax = np.float32(6 * np.append(magnitudes_and_ties(FP8, 127), [470, 1e4]) / global_scale)
    rows = amax[:, None] * np.float32([1, -0.3, 0.01, -1])
    _, scales = check_values(rows, "nvfp4", global_scale=global_scale)
    assert {*scales.view(np.uint8).ravel()} == {*range(127)}


@pytest.mark.parametrize(
    ("name", "of_zeros", "of_infinity", "of_nan"),
    [("mxfp8", 0, 254, 255), ("mxfp4", 0, 254, 255), ("nvfp4", 0, 0x7E, 0x7F)],
)
def test_zeros_infinities_and_nan_stay_in_their_group(name, of_zeros, of_infinity, of_nan, random):
    group = reference.GROUP[name]
    for special, byte in [(0, of_zeros), (np.inf, of_infinity), (np.nan, of_nan)]:
        rows = normal(random, 2, group, 3, group)
        if special == 0:
            rows[:, :, 1] *= 0
        for sign in range(2):
            np.fill_diagonal(rows[sign, :, 1], np.copysign(special, 0.5 - sign))
        _, scales = check_values(rows.reshape(2 * group, 3 * group), name)
        assert (scales.view(np.uint8)[:, 1] == byte).all()


@pytest.mark.parametrize(("name", "group"), FORMATS)
def test_ragged_groups_and_odd_widths(name, group, random):
    for cols in (1, 2, 15, 16, 17, 31, 33, 63, 127, 129, 255, 2880, 3421):
        check_values(
            normal(random, 3, cols) * 10.0 ** random.integers(-3, 3, (3, 1)), name, group=group
        )


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_from_16_bits_only_a_near_tie_may_differ(name, dtype, random):
    gate, up = normal(random, 2, 40, 1001).astype(dtype)
    weights = random.random(40, np.float32)
    codes, scales = sluice.swiglu_quantize(gate, up, name, weights=weights)
    wide = gate.astype(np.float64)
    y = wide / (1 + np.exp(-wide)) * up.astype(np.float64) * weights[:, None]
    margins = (1 - 1e-4, 1 + 1e-4)
    low, high = (reference.quantized(np.float32(y * m), name)[1].view(np.uint8) for m in margins)
    assert ((low <= scales.view(np.uint8)) & (scales.view(np.uint8) <= high)).all()
    divisors = reference.spread(scales.astype(np.float64), reference.GROUP[name], 1001)
    quotient = np.divide(y, divisors, out=0 * y, where=divisors > 0)
    low, high = (
        reference.values_of(reference.codes_of(np.float32(quotient * m), name), 1001)
        for m in margins
    )
    values = reference.values_of(codes, 1001)
    assert ((np.minimum(low, high) <= values) & (values <= np.maximum(low, high))).all()


@pytest.mark.parametrize("layout", ["column_major", "tiled"])
@pytest.mark.parametrize(("name", "group"), FORMATS)
def test_layouts_with_their_padding(name, group, layout, random):
    for shape in [(70,), (1, 1), (5, 161), (128, 256), (3, 43, 530)]:
        gate, up = normal(random, 2, *shape)
        codes, scales = sluice.swiglu_quantize(gate, up, name, group=group)
        expected = codes, reference.laid_out(scales, layout)
        out = tuple(map(untouched_like, expected))
        for given in (None, out):
            results = sluice.swiglu_quantize(
                gate, up, name, group=group, scale_layout=layout, out=given
            )
            assert given is None or all(map(np.shares_memory, results, out))
            for pair in zip(results, expected, strict=True):
                assert_same_bits(*pair)


ARRANGEMENTS = {
    "separate": lambda both: (both[0].copy(), both[1].copy()),
    "packed": lambda both: np.split(np.concatenate(both, -1), 2, -1),
    "interleaved": lambda both: np.moveaxis(np.stack(both, -1), -1, 0),
    "rows_first": lambda both: both.swapaxes(1, 2).copy().swapaxes(1, 2),
    "reversed": lambda both: both[..., ::-1].copy()[..., ::-1],
}


@pytest.mark.parametrize("layout", ["row_major", "column_major", "tiled"])
@pytest.mark.parametrize(("name", "group"), FORMATS)
def test_experts_with_every_option(name, group, layout, random):
    for arrangement in ARRANGEMENTS.values():
        rows, cols = random.choice([1, 6, 130]), random.integers(1, 300)
        counts = np.int32([rows, 0, *random.integers(0, rows + 1, 2)])
        dead = np.arange(rows) >= counts[:, None]
        both, weights = normal(random, 2, 4, rows, cols), normal(random, 4, rows)
        gating = GATINGS[random.integers(3)]
        options = {"global_scale": random.random(4, np.float32) + 0.5} if name == "nvfp4" else {}
        y = sluice.swiglu(*both, gating, weights=weights)
        codes, scales = reference.quantized(
            y, name, group, *(g[:, None, None] for g in options.values())
        )
        both[:, dead], weights[dead] = np.nan, np.nan
        options |= {"weights": weights, "counts": counts, "group": group, "scale_layout": layout}
        for byte in (0, UNTOUCHED):
            for array in (codes, scales):
                array.view(np.uint8)[dead] = byte
            expected = [codes, scales]
            if layout != "row_major":
                expected[1] = reference.laid_out(scales, layout, counts, byte)
            out = [*map(untouched_like, expected)] if byte else None
            results = sluice.swiglu_quantize(*arrangement(both), name, gating, **options, out=out)
            for pair in zip(out or results, expected, strict=True):
                assert_same_bits(*pair)


@pytest.mark.parametrize("name", ["int8", "float8_e4m3fn"])
def test_a_given_scale_as_a_number_or_an_array(name, random):
    gate, up = normal(random, 2, 3, 5, 70)
    counts, each = np.int32([5, 0, 2]), np.float32([0.3, 1, 0.02])
    y = sluice.swiglu(gate, up, counts=counts)
    for scale in (0.3, np.float64(0.3), np.array(0.3), each[:1], each, each.repeat(2)[::2]):
        expected = reference.codes_of(y / np.float32(scale).reshape(-1, 1, 1), name)
        out = np.zeros_like(expected)
        assert sluice.swiglu_quantize(gate, up, name, scale=scale, counts=counts, out=out) is out
        assert_same_bits(out, expected)


def test_row_major_outputs_of_any_strides(random):
    gate, up = normal(random, 2, 3, 6, 200)
    counts = np.int32([6, 1, 4])
    for name in ("float8_e4m3fn", "mxfp4"):
        expected = sluice.swiglu_quantize(gate, up, name, group=64, counts=counts)
        out = [np.zeros_like(array.mT, order="C").mT for array in expected]
        sluice.swiglu_quantize(gate, up, name, group=64, counts=counts, out=out)
        for pair in zip(out, expected, strict=True):
            assert_same_bits(*pair)


@pytest.mark.parametrize("shape", [(0, 3, 40), (2, 0, 40), (2, 3, 0)])
def test_empty_arrays(shape):
    x, counts = np.ones(shape, np.float32), np.full(shape[0], shape[1], np.int32)
    codes, scales = sluice.swiglu_quantize(x, x, "mxfp4", counts=counts)
    assert codes.shape == (*shape[:2], shape[2] // 2)
    assert (scales.shape, scales.dtype) == ((*shape[:2], shape[2] // 20), E8M0)
    _, scales = sluice.swiglu_quantize(x, x, "nvfp4", counts=counts, scale_layout="tiled")
    assert scales.shape == (shape[0], 512 if shape[0] == 0 else 0)


def test_a_format_needs_no_import_of_its_types():
    program = """
import numpy as np, sluice
x = np.ones(4, np.float32)
codes, scales = sluice.swiglu_quantize(x, x, "mxfp8")
assert (codes.dtype.name, scales.dtype.name) == ("float8_e4m3fn", "float8_e8m0fnu")
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_bad_options_name_their_cause_and_write_nothing():
    x, counts = np.ones((2, 3, 64), np.float32), np.int32([1, 2])
    codes, scales = map(untouched_like, sluice.swiglu_quantize(x, x, "nvfp4"))
    out, gapped = (codes, scales), np.zeros(1024, FP8)[::2]
    for cause, name, options in [
        ('"nvfp4", not mxfp6', "mxfp6", {}),
        ("for mxfp8, group is one of .* not 16", "mxfp8", {"group": 16}),
        ("for nvfp4, group is one of .* not 32", "nvfp4", {"group": 32}),
        ("power_of_two is not for nvfp4", "nvfp4", {"power_of_two": True}),
        ("scale_layout is one of .* not 'swizzled'", "mxfp8", {"scale_layout": "swizzled"}),
        ("scale is given", "int8", {"scale": 1, "scale_layout": "tiled"}),
        ("mxfp4 computes its scales", "mxfp4", {"scale": 1}),
        ("global_scale is for nvfp4, not mxfp4", "mxfp4", {"global_scale": 1}),
        ("global_scale is for nvfp4, not int8", np.int8, {"global_scale": 1}),
        *(
            ("scale", "nvfp4", {"global_scale": wrap(bad), "out": out})
            for bad in (0, -1, np.inf, np.nan)
            for wrap in (float, np.array)
        ),
        ("scale", "int8", {"scale": 0}),
        ("scale", "nvfp4", {"global_scale": np.float32([1, -1]), "counts": counts, "out": out}),
        (r"\(2,\) is neither one value", "int8", {"scale": np.ones(2)}),
        (r"\(3,\) is neither one value", "nvfp4", {"global_scale": np.ones(3), "counts": counts}),
        ("a count is negative, or more", "nvfp4", {"counts": np.int32([1, 4]), "out": out}),
        (r"out must be \(codes, scales\)", "nvfp4", {"out": codes}),
        (r"result is \(2, 3, 64\), and out is \(2, 3, 32\)", "mxfp8", {"out": out}),
        ("float8_e8m0fnu, and out is float8_e4m3fn", "mxfp4", {"out": (codes, scales[..., :2])}),
        (r"result is \(512,\)", "nvfp4", {"out": out, "scale_layout": "tiled"}),
        ("contiguous", "nvfp4", {"out": (codes, gapped), "scale_layout": "tiled"}),
        ("overlaps", "nvfp4", {"out": (codes, codes[..., :4].view(FP8))}),
    ]:
        with pytest.raises(sluice.Error, match=cause):
            sluice.swiglu_quantize(x, x, name, **options)
    assert all((array.view(np.uint8) == UNTOUCHED).all() for array in out)
