"""PyTorch as a Framework of _calls.py."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sluice import _core
from sluice._calls import Described, Place, dtype_code

LARGE_BYTES = 4 << 20
contiguous = Tensor.contiguous


@functools.cache
def open_cuda(device: int) -> None:
    with torch.cuda.device(device):
        torch.cuda.current_stream().query()  # makes the device's context current on this thread
        _core.open_cuda(device)


def check(arrays: Sequence[Tensor]) -> None:
    for array in arrays:
        if not isinstance(array, Tensor):
            raise TypeError(f"a tensor cannot be used with a {type(array).__name__}")
        if array.is_neg() or type(array).__torch_dispatch__ is not Tensor.__torch_dispatch__:
            raise TypeError(f"the memory of this {type(array).__name__} does not hold its values")
        if array.requires_grad and torch.is_grad_enabled():
            raise RuntimeError(
                "a tensor requires a gradient, "
                "but out=, quantising and the backward functions have no gradient"
            )


def place_on_cuda(arrays: Sequence[Tensor]) -> Place:
    devices = {array.device for array in arrays}
    if len(devices) > 1 or not arrays[0].is_cuda:
        raise _core.Error(f"the tensors must be on the CPU or on one CUDA device, not on {devices}")
    device = arrays[0].device.index
    open_cuda(device)
    return device, torch.cuda.current_stream(device).cuda_stream, 1


@functools.cache
def code_of(dtype: torch.dtype) -> int:
    return dtype_code(str(dtype).removeprefix("torch."))


def describe(arrays: Sequence[Tensor]) -> tuple[Place, list[Described]]:
    on_cpu = True
    described: list[Described] = []
    for array in arrays:
        on_cpu &= array.is_cpu
        described.append((array.data_ptr(), code_of(array.dtype), array.shape, array.stride()))
    return (-1, 0, torch.get_num_threads()) if on_cpu else place_on_cuda(arrays), described


def empty_like(array: Tensor) -> Tensor:
    out = torch.empty_like(array)
    # Faulting in small pages would take several times as long as the kernel. NumPy does the same.
    if out.nbytes >= LARGE_BYTES and out.is_cpu:
        _core.advise_huge_pages(out.data_ptr(), out.nbytes)
    return out


def empty(beside: Tensor, shape: Sequence[int], dtype: Any = None) -> Tensor:
    return beside.new_empty(shape, dtype=dtype or torch.float32)


def before_writing(out: Tensor) -> None:
    check((out,))
    # So that autograd notices if it had saved the old values.
    torch.autograd.graph.increment_version(out)
