"""PyTorch from Python: torch.compile, and eager where the C++ adapter does not reach."""

import ctypes
import functools
import os
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from foreign import SWISH_BETA, Peer, UnsupportedError, View, Workload
from torch import Tensor
from torch._inductor.codecache import PyCodeCache
from torch._inductor.runtime.cache_dir_utils import cache_dir
from torch.nn.functional import pad, silu

Formula = Callable[..., tuple[Tensor, ...]]
DTYPES = (
    torch.float32,
    torch.float16,
    torch.bfloat16,
    torch.int8,
    torch.uint8,
    torch.float8_e4m3fn,
)
silu_backward = torch.ops.aten.silu_backward


def gpt_oss(gate: Tensor, up: Tensor) -> tuple[Tensor]:
    gate = gate.clamp(max=7)
    return (gate * torch.sigmoid(SWISH_BETA * gate) * (up.clamp(-7, 7) + 1),)


def quantized(name: str, gate: Tensor, up: Tensor) -> tuple[Tensor, ...]:
    _, code, scaling = name.split("_")
    rows, cols = gate.shape
    group = min(cols, int(scaling)) if scaling.isdigit() else cols
    short = cols % group
    if short and torch.compiler.is_compiling():
        # Padding a short last group is quicker for eager, but Inductor then leaves it unwritten.
        parts = (slice(None, -short), slice(-short, None))
        results = [quantized(name, gate[:, part], up[:, part]) for part in parts]
        return tuple(torch.cat(pair, dim=1) for pair in zip(*results, strict=True))
    largest = 448 if code == "fp8" else 127
    y = (silu(gate) * up).float()
    scales = []
    if scaling != "static":
        y = (pad(y, (0, group - short)) if short else y).view(rows, -1, group)
        scales.append(y.abs().amax(-1).clamp(min=1e-10) / largest)
        y = (y / scales[0][..., None]).view(rows, -1)[:, :cols]
    y = y.clamp(-largest, largest)
    return (y.to(torch.float8_e4m3fn) if code == "fp8" else y.round().to(torch.int8), *scales)


def learnable_backward(x: Tensor, dy: Tensor, beta: Tensor) -> tuple[Tensor, Tensor]:
    s = torch.sigmoid(beta * x)
    slope = dy * x * s * (1 - s)
    return dy * s + slope * beta, (slope * x).sum_to_size(beta.shape)


FORMULAS: dict[str, Formula] = {
    "silu": lambda x: (silu(x),),
    "swish": lambda x: (x * torch.sigmoid(SWISH_BETA * x),),
    "learnable_swish": lambda x, beta: (x * torch.sigmoid(beta * x),),
    "learnable_swish_backward": learnable_backward,
    "swiglu": lambda gate, up: (silu(gate) * up,),
    "swiglu_gpt_oss": gpt_oss,
    "silu_backward": lambda x, dy: (silu_backward(dy, x),),
    "swish_backward": lambda x, dy: (silu_backward(dy, SWISH_BETA * x),),
    "swiglu_backward": lambda gate, up, dy: (silu_backward(dy * up, gate), silu(gate) * dy),
}


def is_quantized(work: Workload) -> bool:
    return work.field("op").startswith(("swiglu_fp8", "swiglu_int8"))


def formula_of(work: Workload) -> Formula:
    if is_quantized(work):
        return functools.partial(quantized, work.field("op"))
    if work.field("op") not in FORMULAS or work.field("type") == "i8":
        raise UnsupportedError("no such operation")
    return FORMULAS[work.field("op")]


def tensor_of(view: View, on_cuda: bool) -> Tensor:
    dtype = DTYPES[view.dtype - 1]
    last = view.offset + (view.rows - 1) * view.row_stride + (view.cols - 1) * view.col_stride
    size = (last + 1) * dtype.itemsize
    if on_cuda:
        interface = {"shape": (size,), "typestr": "|u1", "data": (view.data, False), "version": 2}
        memory = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface))
    else:
        memory = torch.frombuffer((ctypes.c_char * size).from_address(view.data), dtype=torch.uint8)
    strides = (view.row_stride, view.col_stride)
    return memory.view(dtype).as_strided((view.rows, view.cols), strides, view.offset).detach()


def operands_of(work: Workload, on_cuda: bool) -> tuple[list[Tensor], list[Tensor]]:
    torch.set_num_threads(int(work.field("threads")))
    if on_cuda:
        torch.cuda.set_stream(torch.cuda.ExternalStream(work.cuda_stream))
    tensors = [tensor_of(work.views[i], on_cuda) for i in range(work.operands)]
    if work.field("op").startswith("learnable"):
        rows, cols = work.beta_shape
        *inputs, result = (tensor.unflatten(0, (-1, rows)).detach() for tensor in tensors)
        beta = result.new_full((1, rows, cols), SWISH_BETA)
        dbeta = [torch.empty_like(beta)] if work.field("op").endswith("backward") else []
        return [*inputs, beta], [result, *dbeta]
    if work.is_dense and not is_quantized(work):
        tensors = [tensor.view(-1).detach() for tensor in tensors]
    return tensors[: work.inputs], tensors[work.inputs :]


def into(formula: Formula, inputs: list[Tensor], outputs: list[Tensor]) -> None:
    for output, result in zip(outputs, formula(*inputs), strict=True):
        output.copy_(result)


def eager(work: Workload, on_cuda: bool) -> Callable[[], object]:
    if not on_cuda and not is_quantized(work):
        raise UnsupportedError("the C++ adapter takes this cell, with less overhead")
    formula = formula_of(work)
    inputs, outputs = operands_of(work, on_cuda)
    # Only the first call, whose error is measured, pays for copying the results out.
    first = [functools.partial(into, formula, inputs, outputs)]
    return lambda: first.pop()() if first else formula(*inputs)


def bare_kernels(call: Callable[[], object]) -> Callable[[], object]:
    """The generated C++ functions that a compiled call runs, without its guards and wrappers."""
    recorded: list[Callable[[], object]] = []

    def record(kernel: Any, *arguments: Any) -> None:
        recorded.append(functools.partial(kernel, *arguments))

    kernels = [
        (module, name, kernel)
        for module in PyCodeCache.modules
        for name, kernel in vars(module).items()
        if name.startswith("cpp_fused")
    ]
    try:
        for module, name, kernel in kernels:
            setattr(module, name, functools.partial(record, kernel))
        call()
    finally:
        for module, name, kernel in kernels:
            setattr(module, name, kernel)
    return recorded[0] if len(recorded) == 1 else call


def compiled(work: Workload, on_cuda: bool) -> Callable[[], object]:
    inputs, outputs = operands_of(work, on_cuda)
    # One CPU kernel serves every dense size, which keeps the compiling to seconds for each op.
    dynamic = not on_cuda and inputs[0].dim() == 1
    function = torch.compile(into, fullgraph=True, dynamic=dynamic)
    call = functools.partial(function, formula_of(work), inputs, outputs)
    call()
    return call if on_cuda else bare_kernels(call)


def peers(target: str) -> list[Peer]:
    on_cuda = target == "cuda"
    if on_cuda and not torch.cuda.is_available():
        return []
    torch.set_grad_enabled(False)
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 10_000
    torch._dynamo.config.specialize_float = True
    capability = torch.backends.cpu.get_cpu_capability()
    # Inductor's cache ignores ATEN_CPU_CAPABILITY. It would compile a loop that it wrote for 16
    # lanes with vectors of 8, which leaves half of the result unwritten.
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path(cache_dir(), f"sluice-{capability}"))
    path = torch.cuda.get_device_name() if on_cuda else capability
    described = (f"{torch.__version__}, {path}", "cuda" if on_cuda else "cpu")
    return [
        Peer("pytorch_python", *described, functools.partial(eager, on_cuda=on_cuda)),
        Peer("torch_compile", *described, functools.partial(compiled, on_cuda=on_cuda)),
    ]
