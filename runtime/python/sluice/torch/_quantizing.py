"""The quantised formats in PyTorch's own operators, for the formulas of exported programs."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from sluice import _checks, _formats

# Halfway between each two magnitudes of FP4.
FP4_TIES = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)
LARGEST_CODE = {torch.int8: 127, torch.float8_e4m3fn: 448, torch.uint8: 6}


def rounded(quotient: Tensor, dtype: torch.dtype) -> Tensor:
    """A uint8 holds two FP4 codes."""
    if dtype == torch.int8:
        return quotient.nan_to_num(0).round().clamp(-128, 127).to(dtype)
    if dtype == torch.float8_e4m3fn:
        return quotient.clamp(-448, 448).to(dtype)
    quotient = pad(quotient, (0, quotient.shape[-1] % 2))
    size = quotient.abs()
    codes = 8 * (quotient.signbit() & ~quotient.isnan()).to(dtype)
    for below, tie in enumerate(FP4_TIES):
        codes = codes + (size >= tie if below % 2 else size > tie)
    return codes[..., ::2] + 16 * codes[..., 1::2]


def by_groups(
    y: Tensor, name: str, group: int, power_of_two: bool, global_scale: Any
) -> tuple[Tensor, Tensor]:
    """The codes and the row-major scales of a float32 y."""
    dtype, scale_dtype = (getattr(torch, each) for each in _formats.FORMATS[name][:2])
    cols, largest = y.shape[-1], LARGEST_CODE[dtype]
    count, width = _checks.group_count(cols, group), group or max(cols, 1)

    def grouped(x: Tensor) -> Tensor:
        return pad(x, (0, count * width - cols)).unflatten(-1, (count, width))

    amax = grouped(y).abs().amax(-1)
    if scale_dtype == torch.float32:
        scales = amax.clamp(min=1e-10) / largest
        if power_of_two:
            scales = 2 ** scales.double().log2().ceil().float()
        quotient = grouped(y) / scales[..., None]
    elif name == "nvfp4":
        scales = rounded(global_scale * amax / largest, scale_dtype)
        divisors = scales.float()[..., None]
        quotient = grouped(y * global_scale) / torch.where(divisors == 0, torch.inf, divisors)
    else:
        exponents = (amax.double() / largest).log2().ceil().clamp(-127, 127)
        scales = (exponents + 127).nan_to_num(255).to(torch.uint8).view(scale_dtype)
        quotient = (grouped(y) / exponents.exp2()[..., None]).float()
    return rounded(quotient.flatten(-2)[..., :cols], dtype).contiguous(), scales
