"""SiLU, Swish and SwiGLU on NumPy arrays and PyTorch tensors of any rank.

`out` may be one of the inputs. Without it, silu, swish and swiglu have gradients in PyTorch.
"""

import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from sluice import _calls, _core, _numpy
from sluice._calls import Array, Framework, with_one_result
from sluice._core import Error, Table, target
from sluice._gating import DEEPSEEK_V4, GPT_OSS, PLAIN, Gating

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


def __getattr__(name: str) -> NoReturn:
    # Not an AttributeError, whose message `from sluice import DEEPSEEK` would replace.
    if name == "DEEPSEEK":
        raise ImportError(
            "sluice.DEEPSEEK is now sluice.DEEPSEEK_V4, since only V4 clamps at 10; "
            "for DeepSeek V3 and R1, leave the gating out"
        )
    raise AttributeError(f"module 'sluice' has no attribute '{name}'")


def _is_tensor(x: Array) -> bool:
    pytorch = sys.modules.get("torch")
    return pytorch is not None and isinstance(x, pytorch.Tensor)


def _framework(x: Array, *others: Array) -> Framework:
    framework: Framework
    if isinstance(x, np.ndarray):
        framework = _numpy
    elif _is_tensor(x):
        import sluice._tensors

        framework = sluice._tensors
    else:
        raise TypeError(f"expected a NumPy array or a PyTorch tensor, not a {type(x).__name__}")
    framework.check((x, *others))
    return framework


def set_num_threads(threads: int) -> None:
    """For NumPy arrays; it starts at 1. Tensors follow torch.get_num_threads()."""
    if not 1 <= threads <= 4096:
        raise Error("the number of threads must be from 1 to 4096")
    _numpy.threads = int(threads)


def silu(x: Array, *, out: Array = None) -> Array:
    """x * sigmoid(x)"""
    if out is None and _is_tensor(x):
        import sluice.torch

        return sluice.torch.silu(x)
    return with_one_result(_framework(x), _core.silu, (x,), out)


def swish(x: Array, beta: float | Array, *, axis: int = 1, out: Array = None) -> Array:
    """x * sigmoid(beta * x). A float32 array holds one beta, or one for each index of `axis`."""
    if out is None and _is_tensor(x):
        import sluice.torch

        return sluice.torch.swish(x, beta, axis)
    if isinstance(beta, Real):
        return with_one_result(_framework(x), _core.swish, (x,), out, float(beta))
    return _calls.learnable_swish(_framework(x, beta), x, beta, axis, out)


def swiglu(gate: Array, up: Array, gating: Gating = PLAIN, *, out: Array = None) -> Array:
    """silu(gate) * up, or the general form of Gating."""
    if out is None and _is_tensor(gate):
        import sluice.torch

        return sluice.torch.swiglu(gate, up, gating)
    return with_one_result(_framework(gate, up), _core.swiglu, (gate, up), out, gating)


def silu_backward(x: Array, dy: Array, *, out: Array = None) -> Array:
    return with_one_result(_framework(x, dy), _core.silu_backward, (x, dy), out)


def swish_backward(
    x: Array, beta: float | Array, dy: Array, *, axis: int = 1, out: Array = None
) -> Array:
    """dx for a number, and (dx, dbeta) for an array of betas. `out` takes dx."""
    if isinstance(beta, Real):
        return with_one_result(_framework(x, dy), _core.swish_backward, (x, dy), out, float(beta))
    return _calls.learnable_swish_backward(_framework(x, beta, dy), x, beta, axis, dy, out)


def swiglu_backward(
    gate: Array, up: Array, dy: Array, gating: Gating = PLAIN, *, out: Sequence[Array] | None = None
) -> tuple[Array, Array]:
    """(dgate, dup)"""
    return _calls.swiglu_backward(_framework(gate, up, dy), (gate, up, dy), gating, out)


def swish_table(dtype: Any, x: tuple[float, int], y: tuple[float, int], beta: float = 1.0) -> Table:
    """Prepares int8 or uint8 Swish for lookup(). x and y are each a scale and a zero point."""
    name = (
        str(dtype).removeprefix("torch.")
        if str(dtype).startswith("torch.")
        else np.dtype(dtype).name
    )
    return _core.swish_table(_calls.dtype_code(name), x, beta, y)


def lookup(x: Array, table: Table, *, out: Array = None) -> Array:
    return with_one_result(_framework(x), _core.lookup, (x,), out, table)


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
    framework = _framework(gate, up)
    codes = framework.empty(gate, gate.shape, dtype)
    if scale is not None:
        if group or power_of_two:
            raise Error("group and power_of_two are for computed scales, but a scale is given")
        _calls.run(framework, _core.swiglu_quantize_static, (gate, up), (codes,), gating, scale)
        return codes
    *rows, cols = gate.shape
    scales = framework.empty(gate, (*rows, -(-cols // group) if group > 0 else 1))
    _calls.run(
        framework,
        _core.swiglu_quantize_dynamic,
        (gate, up),
        (codes, scales),
        gating,
        group,
        power_of_two,
    )
    return codes, scales
