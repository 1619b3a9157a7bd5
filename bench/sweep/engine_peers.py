"""The CUDA kernels of vLLM, FlashInfer and Liger, each where it is installed."""

import functools
import importlib
import importlib.metadata
from collections.abc import Callable

import torch
from foreign import SWISH_BETA, Peer, UnsupportedError, Workload
from torch import Tensor
from torch_peers import operands_of

Call = Callable[[], object]


def joined(work: Workload, layout: str) -> tuple[Tensor, list[Tensor]]:
    """The one tensor that holds gate and up, and the outputs."""
    if work.field("layout") != layout:
        raise UnsupportedError(f"it only takes {layout} input")
    (gate, _), outputs = operands_of(work, on_cuda=True)
    rows, cols = gate.shape
    return gate.as_strided((rows, 2 * cols), (2 * cols, 1)), outputs


def vllm(work: Workload) -> Call:
    importlib.import_module("vllm._custom_ops")
    kernels, op = torch.ops._C, work.field("op")
    if op == "swiglu_gpt_oss":
        x, (y,) = joined(work, "interleaved")
        return functools.partial(kernels.swigluoai_and_mul, y, x, SWISH_BETA, 7.0)
    if op not in ("swiglu", "swiglu_fp8_static", "swiglu_fp8_64", "swiglu_fp8_128"):
        raise UnsupportedError("no such operation")
    x, (y, *scales) = joined(work, "packed")
    if op == "swiglu":
        return functools.partial(kernels.silu_and_mul, y, x)
    if not scales:
        return functools.partial(kernels.silu_and_mul_quant, y, x, torch.ones(1, device=x.device))
    group = int(op.rpartition("_")[2])
    if y.shape[1] % group:
        raise UnsupportedError("it only takes whole groups")
    return functools.partial(
        kernels.silu_and_mul_per_block_quant, y, x, *scales, group, None, False
    )


def flashinfer(work: Workload) -> Call:
    if work.field("op") != "swiglu" or work.field("type") == "f32":
        raise UnsupportedError("no such operation")
    x, (y,) = joined(work, "packed")
    return functools.partial(importlib.import_module("flashinfer.activation").silu_and_mul, x, y)


def liger(work: Workload) -> Call:
    kernels, op = importlib.import_module("liger_kernel.ops.swiglu"), work.field("op")
    if op not in ("swiglu", "swiglu_backward") or not work.is_dense:
        raise UnsupportedError("it only takes SwiGLU on separate tensors")
    flat, outputs = operands_of(work, on_cuda=True)
    # Its gradients overwrite gate and up, which the other implementations still need.
    inputs = [tensor.view(-1, work.views[0].cols).clone() for tensor in flat]
    kernel = kernels.swiglu_forward if op == "swiglu" else kernels.swiglu_backward

    def with_results() -> None:
        for output, result in zip(outputs, kernel(*inputs)[-len(outputs) :], strict=True):
            output.copy_(result.view(-1))

    # Only the first call, whose error is measured, pays for copying the results out.
    first = [with_results]
    return lambda: first.pop()() if first else kernel(*inputs)


def peers(target: str) -> list[Peer]:
    if target != "cuda" or not torch.cuda.is_available():
        return []
    distributions = importlib.metadata.packages_distributions()
    return [
        Peer(name, importlib.metadata.version(distributions[package][0]), "cuda", prepare)
        for name, package, prepare in (
            ("vllm", "vllm", vllm),
            ("flashinfer", "flashinfer", flashinfer),
            ("liger", "liger_kernel", liger),
        )
        if package in distributions
    ]
