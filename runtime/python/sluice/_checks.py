"""Refuses bad operands by name, for the compiled kernels and PyTorch's meta kernels alike."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from sluice._core import Error

Array = Any
FLOATING = ("float32", "float16", "bfloat16")
BYTES = ("int8", "uint8", "float8_e4m3fn")
# In the order of sluice_dtype, which starts at 1.
DTYPE_NAMES = (*FLOATING, *BYTES, "float4_e2m1fn_x2", "float8_e8m0fnu", "int32")
GROUPS = (0, 32, 64, 128)
MAX_RANK = 64


def dtype_name(dtype: Any) -> str:
    """Of a PyTorch dtype, a name, or whatever np.dtype() takes."""
    text = str(dtype)
    if isinstance(dtype, str) and text in DTYPE_NAMES:
        return text
    if text.startswith("torch."):
        return text.removeprefix("torch.")
    found = np.dtype(dtype)
    return str(found.name) if found.isnative else f"byte-swapped {found.name}"


def numpy_dtype(name: str) -> Any:
    if hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes  # only here, since it takes longer to import than the rest of the package

    return np.dtype(getattr(ml_dtypes, name))


def refuse_dtype(name: str, dtype: Any) -> NoReturn:
    if name == "counts":
        raise TypeError(f"counts must be int32, not {dtype_name(dtype)}")
    raise TypeError(
        f"{name} is {dtype_name(dtype)}, but Sluice computes in float32, float16 or bfloat16"
    )


def dtype_code(name: str, dtype: Any) -> int:
    if dtype_name(dtype) not in DTYPE_NAMES:
        refuse_dtype(name, dtype)
    return DTYPE_NAMES.index(dtype_name(dtype)) + 1


def floating(name: str, array: Array) -> None:
    if dtype_name(array.dtype) in BYTES:
        raise Error(f"{name} is {dtype_name(array.dtype)}, not float32, float16 or bfloat16")
    if dtype_name(array.dtype) not in FLOATING:
        refuse_dtype(name, array.dtype)


def refuse_format(name: str) -> NoReturn:
    raise Error(
        f'a quantised result is int8, float8_e4m3fn, "mxfp8", "mxfp4" or "nvfp4", not {name}'
    )


def quantized_code(dtype: Any) -> int:
    if dtype_name(dtype) not in ("int8", "float8_e4m3fn"):
        refuse_format(dtype_name(dtype))
    return dtype_code("dtype", dtype)


def refuse_type(name: str, value: object, expected: str) -> NoReturn:
    raise TypeError(f"{name} must be {expected}, not {type(value).__name__}")


def refuse_tensor(name: str, tensor: Array) -> NoReturn:
    dtype_code(name, tensor.dtype)
    if not (tensor.is_cpu or tensor.is_cuda):
        raise Error(f"{name} is on {tensor.device}, but Sluice runs on the CPU or on CUDA")
    if tensor.ndim > MAX_RANK:
        raise Error(f"{name} has {tensor.ndim} axes, but the limit is {MAX_RANK}")
    raise TypeError(f"{name} has no strided memory of its own; its layout is {tensor.layout}")


def same_device(first_name: str, first: Array, name: str, other: Array) -> None:
    if first.device != other.device:
        raise Error(
            f"the devices differ: {first_name} is on {first.device}, and {name} on {other.device}"
        )


def same_dtype(first_name: str, first: Array, name: str, other: Array) -> None:
    if first.dtype != other.dtype:
        raise Error(
            f"the dtypes differ: {first_name} is {dtype_name(first.dtype)}, "
            f"and {name} is {dtype_name(other.dtype)}"
        )


def alike(first_name: str, first: Array, name: str, other: Array) -> None:
    if first.shape != other.shape:
        raise Error(
            f"the shapes differ: {first_name} is {tuple(first.shape)}, "
            f"and {name} is {tuple(other.shape)}"
        )
    same_dtype(first_name, first, name, other)


def half_shape(gate_up: Array, step: int) -> tuple[int, ...]:
    if step not in (1, 2):
        raise Error(f"step is 1 for packed halves and 2 for interleaved ones, not {step}")
    if gate_up.ndim == 0 or gate_up.shape[-1] % 2:
        raise Error(f"the last axis of {tuple(gate_up.shape)} does not split into gate and up")
    return (*gate_up.shape[:-1], gate_up.shape[-1] // 2)


def like_half(gate_up: Array, name: str, other: Array) -> None:
    if tuple(other.shape) != half_shape(gate_up, 1):
        raise Error(
            f"the shapes differ: half of gate_up is {half_shape(gate_up, 1)}, "
            f"and {name} is {tuple(other.shape)}"
        )
    same_dtype("gate_up", gate_up, name, other)


def channel_axis(x: Array, beta: Array, axis: int) -> int:
    """Past the last axis for a single beta."""
    if dtype_name(beta.dtype) != "float32":
        raise Error(f"an array of betas must be float32, not {dtype_name(beta.dtype)}")
    if tuple(beta.shape) == (1,):
        return int(x.ndim)
    if not -x.ndim <= axis < x.ndim or tuple(beta.shape) != (x.shape[axis],):
        raise Error(
            f"beta of shape {tuple(beta.shape)} is neither one value, "
            f"nor one for each index of axis {axis} in {tuple(x.shape)}"
        )
    return int(axis % x.ndim)


def scales_shape(gate: Array, group: int) -> tuple[int, ...]:
    if group not in GROUPS:
        raise Error(f"group must be 32, 64 or 128, or 0 for the whole last axis, not {group}")
    if gate.ndim == 0:
        raise Error("computed scales go along the last axis, but gate has no axes")
    return (*gate.shape[:-1], group_count(gate.shape[-1], group))


def group_count(cols: int, group: int) -> int:
    return (cols + group - 1) // group if group else 1


def fits_result(shape: Sequence[int], dtype: Any, out: Array) -> None:
    if tuple(out.shape) != tuple(shape):
        raise Error(
            f"the shapes differ: the result is {tuple(shape)}, and out is {tuple(out.shape)}"
        )
    if dtype_name(out.dtype) != dtype_name(dtype):
        raise Error(
            f"the dtypes differ: the result is {dtype_name(dtype)}, "
            f"and out is {dtype_name(out.dtype)}"
        )


def fits_weights(gate: Array, weights: Array) -> None:
    floating("weights", weights)
    if gate.ndim == 0 or tuple(weights.shape) != tuple(gate.shape[:-1]):
        raise Error(
            "weights must have the shape of gate less its last axis, "
            f"but gate is {tuple(gate.shape)}, and weights is {tuple(weights.shape)}"
        )


def fits_counts(gate: Array, counts: Array) -> None:
    if dtype_name(counts.dtype) != "int32":
        refuse_dtype("counts", counts.dtype)
    if gate.ndim != 3 or tuple(counts.shape) != (gate.shape[0],):
        raise Error(
            "counts must be [E] for a gate of [E, T, H], "
            f"but gate is {tuple(gate.shape)}, and counts is {tuple(counts.shape)}"
        )


def fits_scale(scale: Array, counts: Array) -> None:
    if dtype_name(scale.dtype) != "float32":
        raise Error(f"an array of scales must be float32, not {dtype_name(scale.dtype)}")
    is_single = all(extent == 1 for extent in scale.shape)
    if not is_single and (counts is None or scale.shape != counts.shape):
        raise Error(
            f"a scale of shape {tuple(scale.shape)} is neither one value, "
            "nor one for each of the counts"
        )


def fits_table(x: Array, table_dtype: str) -> None:
    if dtype_name(x.dtype) != table_dtype:
        raise Error(
            f"the dtypes differ: the table is {table_dtype}, and x is {dtype_name(x.dtype)}"
        )
