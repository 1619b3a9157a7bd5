"""Row counts and scale layouts in PyTorch's own operators, for formulas and for traced copies."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from sluice import _checks, _formats


def live_rows(counts: Tensor, rows: int) -> Tensor:
    """[E, T, 1]"""
    return (torch.arange(rows, device=counts.device) < counts[:, None])[..., None]


def zero_dead_rows(x: Tensor, counts: Tensor | None) -> Tensor:
    if counts is None or x.ndim == 0:
        return x
    return select(live_rows(counts, x.shape[1]), x, torch.zeros_like(x))


def laid_out(scales: Tensor, counts: Tensor | None, layout: str, scale_bytes: int) -> Tensor:
    """Row-major scales in another layout, padded with zero bytes."""
    if layout == "row_major":
        return scales
    (experts, rows), groups = _formats.experts_and_rows(scales, counts), scales.shape[-1]
    height, width = _formats.padded(rows, groups, layout, scale_bytes)
    values = scales.view(torch.uint8) if is_fp8(scales) else scales
    whole = pad(values.reshape(*experts, rows, groups), (0, width - groups, 0, height - rows))
    if layout == "tiled":
        arranged = whole.reshape(*experts, height // 128, 4, 32, width // 4, 4).transpose(-4, -2)
    else:
        in_word = 4 // scale_bytes
        arranged = whole.reshape(*experts, height, width // in_word, in_word).transpose(-3, -2)
    flat = arranged.reshape(*experts, height * width)
    return flat.view(scales.dtype) if is_fp8(scales) else flat


def is_fp8(x: Tensor) -> bool:
    return bool(x.itemsize == 1 and x.is_floating_point())


def select(condition: Tensor, x: Tensor, other: Tensor) -> Tensor:
    """torch.where(), which PyTorch lacks or would pass through float32 for FP8."""
    if not is_fp8(x):
        return torch.where(condition, x, other)
    return torch.where(condition, x.view(torch.uint8), other.view(torch.uint8)).view(x.dtype)


def over_live_rows(arguments: dict[str, Any], index: int, result: Tensor, out: Tensor) -> Tensor:
    """What `out` would hold after the kernel had written its result of that index there."""
    gate, counts = arguments["gate"], arguments["counts"]
    if counts is None:
        return result
    layout = arguments.get("scale_layout", "row_major")
    if index == 0 or layout == "row_major":
        live = live_rows(counts, result.shape[1])
        return select(live if result.ndim == 3 else live[..., 0], result, out)
    group = arguments["group"] or _formats.FORMATS[arguments["format"]].groups[0]
    groups = _checks.group_count(gate.shape[-1], group)
    _, width = _formats.padded(gate.shape[1], groups, layout, result.itemsize)
    dead = ~live_rows(counts, gate.shape[1]).expand(-1, -1, width)
    return select(laid_out(dead, counts, layout, result.itemsize), out, result)
