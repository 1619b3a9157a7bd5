import functools
from typing import NamedTuple

from sluice import _checks, _core


class Table(NamedTuple):
    """What swish_table() was given. Being plain values, it passes through tracers and pickle."""

    dtype: str
    x_scale: float
    x_zero_point: int
    y_scale: float
    y_zero_point: int
    beta: float


@functools.lru_cache(maxsize=4096)
def prepared(dtype: str, *parameters: float) -> _core.PreparedTable:
    """The 256 results, from the fields of a Table."""
    if dtype not in ("int8", "uint8"):
        raise _core.Error(f"a table is of int8 or uint8, not {dtype}")
    return _core.swish_table(_checks.dtype_code("dtype", dtype), *parameters)
