"""The cells of a default sweep."""

import os
from collections.abc import Iterable, Sequence
from itertools import product

from results import HEADLINE_OPS, STANDARD_SHAPES, TYPES, Cell

Shape = tuple[int, int]

# Widths of MoE experts, SmolLM2, gpt-oss, Qwen2.5-VL, Qwen2.5, Llama 2 and Llama 3 70B.
MODEL_WIDTHS = (768, 1536, 2880, 3420, 4864, 11008, 28672)
# YOLOv8n's first and last feature maps, and a squeeze-and-excite block.
VISION_SHAPES = [(16, 320 * 320), (256, 20 * 20), (1, 4)]
# Ordinary calls just beside the standard ones, as an op, a layout, values and some shapes.
AWKWARD: list[tuple[str, str, str, list[Shape]]] = [
    ("silu_backward", "broadcast", "normal", [(32, 14336), (7, 2880)]),
    ("silu_backward", "pooled", "normal", [(10240, 49), (1024, 196)]),
    ("learnable_swish", "channels_1280", "normal", [(10240, 49), (40960, 4)]),
    ("learnable_swish", "channels_last", "normal", [(50176, 3), (12544, 16), (3136, 24)]),
    ("learnable_swish_backward", "channels_96", "normal", [(3072, 49), (30720, 4), (384, 784)]),
    ("learnable_swish_backward", "channels_last", "normal", [(50176, 3), (3136, 40)]),
    ("silu", "padded", "normal", [(4096, 7), (4096, 3), (4096, 20), (4096, 49), (999, 33)]),
    ("silu", "transposed", "normal", [(1024, 1024), (300, 1700)]),
    ("silu_backward", "transposed", "normal", [(3136, 64), (49, 1280)]),
    ("swiglu_backward", "interleaved_inputs", "normal", [(32, 14336), (7, 2880)]),
    ("swiglu_backward", "interleaved_gradients", "normal", [(32, 2880)]),
    ("swiglu_fp8_32", "dense", "normal", [(4096, 20), (999, 7)]),
    ("silu", "dense", "-95", [(1, 14336)]),
    ("silu", "by_rows", "normal", [(512, 14336), (4096, 2880)]),
    ("swiglu", "by_rows", "normal", [(512, 14336), (4096, 2880)]),
    ("swiglu", "dense", "normal", [(1, 64), (1, 4), (1, 128), (1, 240), (1, 1136)]),
]


def grid(
    ops: Iterable[str],
    types: Iterable[str],
    shapes: Iterable[Shape],
    layouts: Iterable[str] = ("dense",),
    values: Iterable[str] = ("normal",),
    threads: Iterable[int] = (1,),
) -> list[Cell]:
    return [
        Cell(op, type_, rows, cols, layout, value, count)
        for op, type_, (rows, cols), layout, value, count in product(
            ops, types, shapes, layouts, values, threads
        )
    ]


def awkward(types: Sequence[str], shapes_of_each: int | None = None) -> list[Cell]:
    return [
        cell
        for op, layout, values, shapes in AWKWARD
        for cell in grid([op], types, shapes[:shapes_of_each], [layout], [values])
    ]


def brief() -> list[Cell]:
    """For each target after the first."""
    return grid(["silu", "swiglu"], TYPES, STANDARD_SHAPES[1:3])


def full(on_cpu: bool) -> list[Cell]:
    batch = [(32, 14336)]
    cells = grid(HEADLINE_OPS, TYPES, STANDARD_SHAPES)
    cells += grid(["swiglu"], ["bf16"], product((1, 32), MODEL_WIDTHS))
    cells += grid(["silu"], ["f32"], VISION_SHAPES)
    cells += grid(["swiglu"], ["bf16"], batch, ["packed", "interleaved", "unaligned"])
    cells += grid(["swiglu"], ["bf16"], [(4096, 96)], ["packed"])
    cells += grid(["swiglu_gpt_oss", "learnable_swish_backward", "swiglu_fp8_128"], ["bf16"], batch)
    cells += grid(["silu"], ["i8"], STANDARD_SHAPES[1:])
    if on_cpu:
        cells += awkward(["f32"], shapes_of_each=2)
        cells += grid(["silu"], ["f32"], [(1, 14336)], values=["-1e4"])
        cells += grid(["swiglu"], ["bf16"], [(640, 14336)], ["read_back"])
        cells += grid(
            ["swiglu"], ["f32", "bf16"], STANDARD_SHAPES[2:], threads=[os.cpu_count() or 1]
        )
    return cells
