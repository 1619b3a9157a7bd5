"""Calls the library on the arrays of any framework, and allocates their results."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from sluice import _core

Array = Any
Place = tuple[int, int, int]  # as in core.cpp
Described = tuple[int, int, Sequence[int], Sequence[int]]  # a Tensor of collapse.h
# In the order of sluice_dtype, which starts at 1.
DTYPE_NAMES = ("float32", "float16", "bfloat16", "int8", "uint8", "float8_e4m3fn")


class Framework(Protocol):
    def check(self, arrays: Sequence[Array]) -> None:
        """Refuses what a user passed, unless it is plain memory of this framework."""

    def describe(self, arrays: Sequence[Array]) -> tuple[Place, list[Described]]: ...

    def empty_like(self, array: Array) -> Array: ...

    def empty(self, beside: Array, shape: Sequence[int], dtype: Any = None) -> Array: ...

    def contiguous(self, array: Array) -> Array: ...

    def before_writing(self, out: Array) -> None: ...


def dtype_code(name: str) -> int:
    if name not in DTYPE_NAMES:
        raise TypeError(
            f"Sluice has no kernels for {name}; it computes in float32, float16 or bfloat16"
        )
    return DTYPE_NAMES.index(name) + 1


def run(
    framework: Framework,
    function: Callable[..., bool],
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    *parameters: object,
) -> None:
    if function(*framework.describe((*inputs, *outputs)), *parameters):
        return
    results = [framework.empty(out, out.shape, out.dtype) for out in outputs]
    copies = [*map(framework.contiguous, inputs), *results]
    if not function(*framework.describe(copies), *parameters):
        raise RuntimeError("contiguous arrays did not collapse to two dimensions")
    for out, result in zip(outputs, results, strict=True):
        out[...] = result


def with_one_result(
    framework: Framework,
    function: Callable[..., bool],
    inputs: Sequence[Array],
    out: Array,
    *parameters: object,
) -> Array:
    """Unless it is given, the result is like the first input."""
    if out is None:
        out = framework.empty_like(inputs[0])
    else:
        framework.before_writing(out)
    run(framework, function, inputs, (out,), *parameters)
    return out


def swiglu_backward(
    framework: Framework,
    inputs: Sequence[Array],
    gating: Sequence[float],
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    for given in out or ():
        framework.before_writing(given)
    dgate, dup = out or map(framework.empty_like, inputs[:2])
    run(framework, _core.swiglu_backward, inputs, (dgate, dup), gating)
    return dgate, dup


def channel_axis(x: Array, beta: Array, axis: int) -> int:
    """Past the last axis for a single beta."""
    if tuple(beta.shape) == (1,):
        return int(x.ndim)
    if not -x.ndim <= axis < x.ndim or tuple(beta.shape) != (x.shape[axis],):
        raise _core.Error(
            f"beta of shape {tuple(beta.shape)} is neither one value, "
            f"nor one for each index of axis {axis} in {tuple(x.shape)}"
        )
    return int(axis % x.ndim)


def described_beside(framework: Framework, x: Array, *arrays: Array) -> list[Described]:
    """Refuses arrays that are not on the device of x."""
    return framework.describe((x, *arrays))[1][1:]


def learnable_swish(
    framework: Framework, x: Array, beta: Array, axis: int, out: Array = None
) -> Array:
    axis = channel_axis(x, beta, axis)
    beta = framework.contiguous(beta)
    betas = described_beside(framework, x, beta)
    return with_one_result(framework, _core.learnable_swish, (x,), out, *betas, axis)


def learnable_swish_backward(
    framework: Framework, x: Array, beta: Array, axis: int, dy: Array, out: Array = None
) -> tuple[Array, Array]:
    axis = channel_axis(x, beta, axis)
    beta = framework.contiguous(beta)
    dbeta = framework.empty_like(beta)
    workspaces = []

    def allocate_floats(count: int) -> int:
        workspaces.append(framework.empty(beta, (count,), beta.dtype))
        return described_beside(framework, x, workspaces[-1])[0][0]

    betas = described_beside(framework, x, beta, dbeta)
    return with_one_result(
        framework, _core.learnable_swish_backward, (x, dy), out, *betas, axis, allocate_floats
    ), dbeta
