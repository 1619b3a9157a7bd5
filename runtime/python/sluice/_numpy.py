"""NumPy as a Framework of _calls.py."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from sluice._calls import Array, Described, dtype_code

threads = 1
empty_like = np.empty_like


def place(arrays: Sequence[Array]) -> tuple[int, int, int]:
    for array in arrays:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"a NumPy array cannot be used with a {type(array).__name__}")
    return -1, 0, threads


@functools.cache
def code_of(dtype: np.dtype[Any]) -> int:
    return dtype_code(dtype.name if dtype.isnative else f"byte-swapped {dtype.name}")


def describe(array: Array) -> Described:
    size = array.itemsize
    # A negative stride asks for a copy, which one that splits elements needs too.
    strides = [stride // size if stride % size == 0 else -1 for stride in array.strides]
    return array.ctypes.data, code_of(array.dtype), array.shape, strides


def empty(beside: Array, shape: Sequence[int], dtype: Any = None) -> Array:
    return np.empty(shape, np.float32 if dtype is None else dtype)


def contiguous(array: Array) -> Array:
    # NumPy calls an array contiguous whatever the stride of an axis of one element is.
    is_ready = array.flags.c_contiguous and min(describe(array)[3], default=0) >= 0
    return array if is_ready else array.copy()


def before_writing(out: Array) -> None:
    place((out,))
    if not out.flags.writeable:
        raise ValueError("out is read-only")
