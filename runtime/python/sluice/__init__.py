"""SiLU, Swish and SwiGLU on NumPy arrays and PyTorch tensors of any rank.

`out` may be one of the inputs. Without it, the results have gradients in PyTorch.
"""

import sys
from collections.abc import Sequence
from numbers import Real
from operator import index
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from sluice import _checks, _core, _formats, _table
from sluice._checks import Array
from sluice._core import Error, target
from sluice._formats import BLOCK_FORMATS
from sluice._gating import DEEPSEEK_V4, GPT_OSS, PLAIN, Gating
from sluice._table import Table

__all__ = [
    "DEEPSEEK_V4",
    "GPT_OSS",
    "Error",
    "Gating",
    "Table",
    "lookup",
    "set_num_threads",
    "silu",
    "silu_backward",
    "swiglu",
    "swiglu_backward",
    "swiglu_quantize",
    "swish",
    "swish_backward",
    "swish_table",
    "target",
]

# Spares the commonest calls a search. sluice.torch adds its operators, whose signatures are those
# of the compiled kernels.
_KERNELS: dict[type, Any] = {np.ndarray: _core}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> NoReturn:
        # Not an AttributeError, whose message `from sluice import DEEPSEEK` would replace.
        if name == "DEEPSEEK":
            raise ImportError(
                "sluice.DEEPSEEK is now sluice.DEEPSEEK_V4, since only V4 clamps at 10; "
                "for DeepSeek V3 and R1, leave the gating out"
            )
        raise AttributeError(f"module 'sluice' has no attribute '{name}'")


def _find_kernels(x: Array) -> Any:
    if isinstance(x, np.ndarray):
        return _core
    pytorch = sys.modules.get("torch")
    if pytorch is None or not isinstance(x, (pytorch.Tensor, pytorch.fx.Proxy)):
        _checks.refuse_type("the first argument", x, "a NumPy array or a PyTorch tensor")
    import sluice.torch._operators as operators

    return operators


def _betas(kernels: Any, beta: Array) -> Array:
    return beta if kernels is _core else kernels.as_betas(beta)


def _array_or_number(kernels: Any, gate: Array, scale: Any) -> tuple[Array, float | None]:
    """A given scale as one of the two, and None for the other."""
    if isinstance(scale, float):
        return None, float(scale)
    if kernels is _core and isinstance(scale, np.ndarray):
        return np.asarray(scale, np.float32), None
    if kernels is not _core and isinstance(scale, kernels.TENSOR_TYPES):
        return kernels.as_scale(scale, gate), None
    try:
        return None, float(scale)
    except (TypeError, ValueError):
        _checks.refuse_type("a scale", scale, "a number, or an array of the same kind as gate")


def _outputs(out: Any, names: tuple[str, ...]) -> Any:
    """The arrays of an `out` that holds several."""
    if not isinstance(out, (tuple, list)) or len(out) != len(names):
        found = f"has length {len(out)}" if isinstance(out, (tuple, list)) else "is no tuple"
        raise Error(f"out must be ({', '.join(names)}), but it {found}")
    for array in out:
        if array is None:
            _checks.refuse_type("each member of out", array, "an array")
    return out


def set_num_threads(threads: int) -> None:
    """For NumPy arrays; it starts at 1. Tensors follow torch.get_num_threads()."""
    if not 1 <= threads <= 4096:
        raise Error("the number of threads must be from 1 to 4096")
    _core.set_numpy_threads(int(threads))


def silu(x: Array, *, out: Array = None) -> Array:
    """x * sigmoid(x)"""
    return (_KERNELS.get(type(x)) or _find_kernels(x)).silu(x, out)


def swish(x: Array, beta: float | Array, *, axis: int = 1, out: Array = None) -> Array:
    """x * sigmoid(beta * x). A float32 array holds one beta, or one for each index of `axis`."""
    kernels = _KERNELS.get(type(x)) or _find_kernels(x)
    if isinstance(beta, (float, Real)):
        return kernels.swish(x, float(beta), out)
    return kernels.learnable_swish(x, _betas(kernels, beta), axis, out)


def swiglu(
    gate: Array,
    up: Array,
    gating: Gating = PLAIN,
    *,
    weights: Array = None,
    counts: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """silu(gate) * up, or the general form of Gating, times the weight of each row.

    With `counts`, gate is [E, T, H], and expert e has counts[e] live rows. The others are not read;
    they stay as they were in `out`, and are zero in a new result. From float32, `dtype` or that of
    `out` may be a 16-bit type.
    """
    kernels = _KERNELS.get(type(gate)) or _find_kernels(gate)
    if out is not None and dtype is None and getattr(out, "dtype", None) is not gate.dtype:
        dtype = getattr(out, "dtype", None)
    if weights is None and counts is None and dtype is None:
        return kernels.swiglu(gate, up, gating, out)
    if dtype is not None and kernels is not _core:
        dtype = kernels.as_dtype(dtype)
    return kernels.fused_swiglu(gate, up, weights, counts, gating, 0, dtype, out)


def silu_backward(x: Array, dy: Array, *, out: Array = None) -> Array:
    return _find_kernels(x).silu_backward(x, dy, out)


def swish_backward(
    x: Array, beta: float | Array, dy: Array, *, axis: int = 1, out: Array = None
) -> Array:
    """dx for a number, and (dx, dbeta) for an array of betas. `out` takes dx."""
    kernels = _find_kernels(x)
    if isinstance(beta, (float, Real)):
        return kernels.swish_backward(x, float(beta), dy, out)
    return kernels.learnable_swish_backward(x, _betas(kernels, beta), axis, dy, out)


def swiglu_backward(
    gate: Array,
    up: Array,
    dy: Array,
    gating: Gating = PLAIN,
    *,
    weights: Array = None,
    counts: Array = None,
    out: Sequence[Array] | None = None,
) -> tuple[Array, ...]:
    """(dgate, dup), and with weights also their float32 gradient. `out` takes them all."""
    kernels = _KERNELS.get(type(gate)) or _find_kernels(gate)
    if weights is None and counts is None:
        if out is not None and len(out) != 2:
            raise Error(f"out must be a pair, (dgate, dup), but its length is {len(out)}")
        dgate, dup = kernels.swiglu_backward(gate, up, gating, dy, *(() if out is None else out))
        return dgate, dup
    names = ("dgate", "dup") if weights is None else ("dgate", "dup", "dweights")
    outs = () if out is None else _outputs(out, names)
    dgate, dup, dweights = kernels.fused_swiglu_backward(
        gate, up, weights, counts, gating, 0, dy, *outs
    )
    return (dgate, dup) if weights is None else (dgate, dup, dweights)


def swish_table(dtype: Any, x: tuple[float, int], y: tuple[float, int], beta: float = 1.0) -> Table:
    """Prepares int8 or uint8 Swish for lookup(). x and y are each a scale and a zero point."""
    table = Table(
        _checks.dtype_name(dtype), float(x[0]), index(x[1]), float(y[0]), index(y[1]), float(beta)
    )
    # A compiled function prepares it at the first lookup.
    if "torch" not in sys.modules or not sys.modules["torch"].compiler.is_compiling():
        _table.prepared(*table)
    return table


def lookup(x: Array, table: Table, *, out: Array = None) -> Array:
    if not isinstance(table, Table):
        _checks.refuse_type("table", table, "what swish_table() returns")
    return _find_kernels(x).lookup(x, *table, out)


def swiglu_quantize(
    gate: Array,
    up: Array,
    dtype: Any,
    gating: Gating = PLAIN,
    *,
    weights: Array = None,
    counts: Array = None,
    scale: float | Array = None,
    global_scale: float | Array = None,
    group: int = 0,
    power_of_two: bool = False,
    scale_layout: str = "row_major",
    out: Array = None,
) -> Array:
    """SwiGLU as (codes, scales), or as the codes alone for a given `scale`. `out` is the same.

    `dtype` is int8, float8_e4m3fn, "mxfp8", "mxfp4" or "nvfp4". Each `group` along the last axis
    gets a scale; 0 stands for the format's own group, or else the whole axis. `scale_layout` is
    "row_major", "column_major" or "tiled". `scale`, and NVFP4's `global_scale`, may be an array of
    one value or of one for each expert. `weights` and `counts` are as in swiglu().
    """
    kernels = _KERNELS.get(type(gate)) or _find_kernels(gate)
    is_block_format = isinstance(dtype, str) and dtype in BLOCK_FORMATS
    if is_block_format and scale is not None:
        raise Error(f"scale is for int8 and float8_e4m3fn, but {dtype} computes its scales")
    if is_block_format and dtype == "nvfp4":
        given = 1.0 if global_scale is None else global_scale
    elif global_scale is None:
        given = scale
    else:
        raise Error(f"global_scale is for nvfp4, not {_formats.name_of(dtype)}")
    array, number = (None, None) if given is None else _array_or_number(kernels, gate, given)
    power_of_two = bool(power_of_two)

    # PyTorch's operators for these calls also take nested tensors, and a vmap batch at once.
    is_simple = weights is None and counts is None and array is None and out is None
    if kernels is not _core and is_simple and not is_block_format and scale_layout == "row_major":
        dtype = kernels.as_quantized_dtype(dtype)
        if scale is None:
            return kernels.swiglu_quantize_dynamic(gate, up, gating, dtype, group, power_of_two)
        if not group and not power_of_two:
            return kernels.swiglu_quantize_static(gate, up, gating, dtype, number)
    if kernels is not _core and not is_block_format:
        dtype = _formats.name_of(dtype)
    has_pair = out is not None and scale is None
    codes, scales = _outputs(out, ("codes", "scales")) if has_pair else (out, None)
    codes, scales = kernels.fused_swiglu_quantize(
        gate,
        up,
        weights,
        counts,
        array,
        gating,
        dtype,
        number,
        group,
        power_of_two,
        scale_layout,
        codes,
        scales,
    )
    return (codes, scales) if scale is None else codes
