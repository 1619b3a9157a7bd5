"""SiLU, Swish and SwiGLU on NumPy arrays and PyTorch tensors of any rank.

`out` may be one of the inputs. Without it, the results have gradients in PyTorch.
"""

import sys
from collections.abc import Sequence
from numbers import Real
from operator import index
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from sluice import _checks, _core, _table
from sluice._checks import Array
from sluice._core import Error, target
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


def swiglu(gate: Array, up: Array, gating: Gating = PLAIN, *, out: Array = None) -> Array:
    """silu(gate) * up, or the general form of Gating."""
    return (_KERNELS.get(type(gate)) or _find_kernels(gate)).swiglu(gate, up, gating, out)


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
    gate: Array, up: Array, dy: Array, gating: Gating = PLAIN, *, out: Sequence[Array] | None = None
) -> tuple[Array, Array]:
    """(dgate, dup)"""
    if out is not None and len(out) != 2:
        raise Error(f"out must be a pair, (dgate, dup), but its length is {len(out)}")
    outputs = () if out is None else out
    dgate, dup = _find_kernels(gate).swiglu_backward(gate, up, gating, dy, *outputs)
    return dgate, dup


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
    scale: float | None = None,
    group: int = 0,
    power_of_two: bool = False,
) -> Array:
    """SwiGLU as int8 or float8_e4m3fn: the codes for a given scale, or else (codes, scales).

    Each `group` of 32, 64 or 128 along the last axis gets a scale; 0 stands for the whole axis.
    """
    kernels = _find_kernels(gate)
    if kernels is not _core:
        dtype = kernels.as_quantized_dtype(dtype)
    if scale is None:
        return kernels.swiglu_quantize_dynamic(gate, up, gating, dtype, group, bool(power_of_two))
    if group or power_of_two:
        raise Error("group and power_of_two are for computed scales, but a scale is given")
    return kernels.swiglu_quantize_static(gate, up, gating, dtype, float(scale))
