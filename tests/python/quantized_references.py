"""The quantised formats and scale layouts, from their definitions and ml_dtypes' conversions."""

import ml_dtypes
import numpy as np

FP8, FP4, E8M0 = ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu
LARGEST = {"int8": 127, "float8_e4m3fn": 448, "mxfp8": 448, "mxfp4": 6, "nvfp4": 6}
GROUP = {"int8": 0, "float8_e4m3fn": 0, "mxfp8": 32, "mxfp4": 32, "nvfp4": 16}


def bits(array):
    """With one NaN for each type, since its sign and payload are not promised."""
    if array.dtype == FP8:
        return np.where(np.isnan(array), np.uint8(0x7F), array.view(np.uint8))
    if array.dtype == np.float32:
        array = np.where(np.isnan(array), np.float32(np.nan), array)
    return array.view(f"u{array.itemsize}")


def assert_same_bits(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(bits(actual), bits(expected))


def codes_of(quotient, name):
    if name == "int8":
        return np.rint(np.nan_to_num(quotient)).clip(-128, 127).astype(np.int8)
    if LARGEST[name] == 448:
        return quotient.clip(-448, 448).astype(FP8)
    halves = np.where(np.isnan(quotient), 0, quotient).clip(-6, 6).astype(FP4).view(np.uint8)
    packed = halves[..., ::2].copy()
    packed[..., : halves.shape[-1] // 2] |= halves[..., 1::2] << 4
    return packed


def values_of(codes, cols):
    if codes.dtype == np.uint8:
        halves = np.stack([codes & 15, codes >> 4], -1).reshape(*codes.shape[:-1], -1)
        codes = halves[..., :cols].view(FP4)
    return codes.astype(np.float64)


def spread(scales, group, cols):
    return scales.repeat(group or cols, -1)[..., :cols]


def largest_in_groups(y, group):
    starts = range(0, y.shape[-1], group or y.shape[-1])
    return np.maximum.reduceat(abs(y), starts, axis=-1)


@np.errstate(all="ignore")
def quantized(y, name, group=0, global_scale=1):
    """The codes and row-major scales of a float32 y."""
    group, cols, largest = group or GROUP[name], y.shape[-1], LARGEST[name]
    amax = largest_in_groups(y, group)
    if name == "nvfp4":
        global_scale = np.asarray(global_scale, np.float32)
        scales = (global_scale * amax / np.float32(6)).clip(0, 448).astype(FP8)
        divisors = spread(scales.astype(np.float32), group, cols)
        quotient = np.where(divisors == 0, np.copysign(0, y), y * global_scale / divisors)
    elif name.startswith("mx"):
        # The first of the 255 scales under which the group fits.
        reach = largest * 2.0 ** np.arange(-127, 128)
        byte = np.where(np.isnan(amax), 255, np.searchsorted(reach, amax).clip(0, 254))
        scales = byte.astype(np.uint8).view(E8M0)
        quotient = y.astype(np.float64) / spread(scales.astype(np.float64), group, cols)
    else:
        scales = np.maximum(amax, np.float32(1e-10)) / np.float32(largest)
        quotient = y / spread(scales, group, cols)
    return codes_of(quotient.astype(np.float32), name), scales


def positions(layout, rows, groups, itemsize):
    """Where each of an expert's scales lies, and each padding column's; and the whole length."""

    def round_up(count, multiple):
        return -(-count // multiple) * multiple

    width = groups if layout == "column_major" and itemsize == 4 else round_up(groups, 4)
    height = round_up(rows, 128 if layout == "tiled" else 4)
    r, c = np.ogrid[:rows, :width]
    if layout == "tiled":
        at = (r // 128 * (width // 4) + c // 4) * 512 + r % 32 * 16 + r % 128 // 32 * 4 + c % 4
    else:
        at = c * height + r if itemsize == 4 else (c // 4 * height + r) * 4 + c % 4
    return at, height * width


def laid_out(scales, layout, counts=None, dead=0):
    """Dead rows, with their padding columns, get the byte `dead`."""
    if counts is None:
        rows = scales.reshape(1, -1, scales.shape[-1])
        return laid_out(rows, layout, [rows.shape[1]])[0]
    experts, rows, groups = scales.shape
    at, length = positions(layout, rows, groups, scales.itemsize)
    result = np.zeros((experts, length, scales.itemsize), np.uint8)
    for expert, count in enumerate(counts):
        result[expert, at[count:]] = dead
        result[expert, at[:count, :groups]] = scales[expert, :count, :, None].view(np.uint8)
    return result.view(scales.dtype)[..., 0]
