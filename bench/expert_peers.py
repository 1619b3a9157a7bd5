"""Block formats and a layer of experts in stock PyTorch, written for speed."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import silu

GLOBAL_SCALE = 16.0


def in_groups(gate: Tensor, up: Tensor, group: int) -> tuple[Tensor, Tensor]:
    """SwiGLU, and the largest magnitude in each group."""
    y = (silu(gate) * up).float().unflatten(-1, (-1, group))
    return y, y.abs().amax(-1, keepdim=True)


def over_e8m0(y: Tensor, least_scale: Tensor) -> tuple[Tensor, Tensor]:
    """The quotients and the scales. Integer arithmetic spares a logarithm and a divide."""
    exponents = (least_scale.view(torch.int32) + 0x7FFFFF) >> 23
    quotients = y * ((254 - exponents) << 23).view(torch.float32)
    return quotients.flatten(-2), exponents.squeeze(-1).to(torch.uint8)


def packed_fp4(quotients: Tensor) -> Tensor:
    size = quotients.abs()
    # A code is a concave function of the magnitude, in three straight pieces.
    codes = torch.minimum(torch.minimum(2 * size, size + 2), size / 2 + 4).clamp(max=7).round()
    pairs = torch.where(quotients < 0, codes + 8, codes).to(torch.uint8).view(torch.int16)
    return (pairs | pairs >> 4).to(torch.uint8)


def mxfp8(gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    y, amax = in_groups(gate, up, 32)
    quotients, scales = over_e8m0(y, amax / 448)
    return quotients.to(torch.float8_e4m3fn), scales


def mxfp4(gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    y, amax = in_groups(gate, up, 32)
    quotients, scales = over_e8m0(y, amax / 6)
    return packed_fp4(quotients), scales


def nvfp4(gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    y, amax = in_groups(gate, up, 16)
    scales = (amax * GLOBAL_SCALE / 6).clamp(max=448).to(torch.float8_e4m3fn)
    return packed_fp4((y * (GLOBAL_SCALE / scales.float())).flatten(-2)), scales.squeeze(-1)


FORMATS = {"mxfp8": mxfp8, "mxfp4": mxfp4, "nvfp4": nvfp4}


def weighted_swiglu(gate_up: Tensor, weights: Tensor) -> Tensor:
    gate, up = gate_up.chunk(2, -1)
    return silu(gate) * up * weights[..., None]


def expert_by_expert(layer: Any, x: Tensor) -> Tensor:
    """What examples/expert_layer.py computes, with tokens sorted by expert and no padding."""
    weights, chosen = layer.route(x)
    order = chosen.flatten().argsort()
    tokens = order // layer.top_k
    counts = chosen.flatten().bincount(minlength=layer.experts).tolist()
    rows, row_weights = x[tokens].split(counts), weights.flatten()[order].split(counts)
    results = [
        weighted_swiglu(own_rows @ gate_up, own_weights) @ down
        for own_rows, own_weights, gate_up, down in zip(
            rows, row_weights, layer.gate_up, layer.down, strict=True
        )
        if len(own_rows) > 0
    ]
    return torch.zeros_like(x).index_add_(0, tokens, torch.cat(results))
