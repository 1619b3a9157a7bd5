"""NumPy as a Framework of _calls.py."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from sluice._calls import Array, Described, Place, dtype_code

threads = 1
empty_like = np.empty_like


def check(arrays: Sequence[Array]) -> None:
    for array in arrays:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"a NumPy array cannot be used with a {type(array).__name__}")


@functools.cache
def code_of(dtype: np.dtype[Any]) -> int:
    return dtype_code(dtype.name if dtype.isnative else f"byte-swapped {dtype.name}")


def strides_of(array: Array) -> list[int]:
    size = array.itemsize
    # A negative stride asks for a copy, which one that splits elements needs too.
    return [stride // size if stride % size == 0 else -1 for stride in array.strides]


def describe(arrays: Sequence[Array]) -> tuple[Place, list[Described]]:
    described: list[Described] = [
        (a.ctypes.data, code_of(a.dtype), a.shape, strides_of(a)) for a in arrays
    ]
    return (-1, 0, threads), described


def empty(beside: Array, shape: Sequence[int], dtype: Any = None) -> Array:
    return np.empty(shape, np.float32 if dtype is None else dtype)


def contiguous(array: Array) -> Array:
    # NumPy calls an array contiguous whatever the stride of an axis of one element is.
    is_ready = array.flags.c_contiguous and min(strides_of(array), default=0) >= 0
    return array if is_ready else array.copy()


def before_writing(out: Array) -> None:
    check((out,))
    if not out.flags.writeable:
        raise ValueError("out is read-only")
