"""The types of result that SwiGLU offers, and the options that go with each."""

from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from sluice import _checks
from sluice._checks import DTYPE_NAMES, Array, dtype_code, dtype_name
from sluice._core import Error


class Format(NamedTuple):
    codes: str  # uint8 stands for two FP4 codes
    scales: str
    groups: tuple[int, ...]  # the first is the default


FORMATS = {
    "int8": Format("int8", "float32", _checks.GROUPS),
    "float8_e4m3fn": Format("float8_e4m3fn", "float32", _checks.GROUPS),
    "mxfp8": Format("float8_e4m3fn", "float8_e8m0fnu", (32, 64, 128)),
    "mxfp4": Format("uint8", "float8_e8m0fnu", (32, 64, 128)),
    "nvfp4": Format("uint8", "float8_e4m3fn", (16,)),
}
BLOCK_FORMATS = ("mxfp8", "mxfp4", "nvfp4")
# In the order of sluice_scale_layout.
SCALE_LAYOUTS = ("row_major", "column_major", "tiled")


class Recipe(NamedTuple):
    """Quantising options in the terms of the C API."""

    codes: int
    scales: int  # 0 if none are computed
    group: int
    power_of_two: int
    layout: int


def name_of(dtype: Any) -> str:
    """Of a format or a dtype. What is neither is left for the caller to refuse."""
    if isinstance(dtype, str) and dtype in FORMATS:
        return dtype
    try:
        return dtype_name(dtype)
    except TypeError:
        return str(dtype)


@lru_cache
def result_code(gate_code: int, dtype: Any) -> int:
    given, wanted = DTYPE_NAMES[gate_code - 1], name_of(dtype)
    if wanted not in (_checks.FLOATING if given == "float32" else (given,)):
        allowed = "float32, float16 or bfloat16" if given == "float32" else given
        raise Error(f"the dtypes differ: from {given}, a result is {allowed}, not {wanted}")
    return dtype_code("dtype", wanted)


@lru_cache
def recipe(dtype: Any, has_scale: bool, group: int, power_of_two: bool, layout: str) -> Recipe:
    name = name_of(dtype)
    if name not in FORMATS:
        _checks.refuse_format(name)
    if layout not in SCALE_LAYOUTS:
        raise Error(f"scale_layout is one of {SCALE_LAYOUTS}, not {layout!r}")
    codes, scales, groups = FORMATS[name]
    if has_scale and name not in BLOCK_FORMATS:
        if group or power_of_two or layout != "row_major":
            raise Error(
                "group, power_of_two and scale_layout are for computed scales, but a scale is given"
            )
        return Recipe(dtype_code("dtype", codes), 0, 0, 0, 0)
    if group and group not in groups:
        raise Error(f"for {name}, group is one of {groups}, not {group}")
    if power_of_two and name == "nvfp4":
        raise Error("power_of_two is not for nvfp4, whose scales are FP8")
    return Recipe(
        dtype_code("dtype", codes),
        dtype_code("dtype", scales),
        int(group or groups[0]),
        int(power_of_two and scales == "float32"),
        SCALE_LAYOUTS.index(layout),
    )


def padded(rows: int, groups: int, layout: str, scale_bytes: int) -> tuple[int, int]:
    """An expert's rows and groups in a layout: sluice_scales_length() for symbolic sizes."""
    height, width = (128, 4) if layout == "tiled" else (4, 4 // scale_bytes)
    return (rows + height - 1) // height * height, (groups + width - 1) // width * width


def experts_and_rows(gate: Array, counts: Array) -> tuple[tuple[int, ...], int]:
    """The leading shape of laid-out scales, and the rows that each of its elements stands for."""
    if counts is None:
        return (), prod([*gate.shape[:-1]])
    return (gate.shape[0],), gate.shape[1]
