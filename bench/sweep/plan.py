"""The cells of a default sweep."""

import os
from collections.abc import Iterable
from itertools import product

from results import HEADLINE_OPS, STANDARD_SHAPES, TYPES, Cell

Shape = tuple[int, int]

# Widths of MoE experts, SmolLM2, gpt-oss, Qwen2.5-VL, Qwen2.5, Llama 2 and Llama 3 70B.
MODEL_WIDTHS = (768, 1536, 2880, 3420, 4864, 11008, 28672)
# YOLOv8n's first and last feature maps, and a squeeze-and-excite block.
VISION_SHAPES = [(16, 320 * 320), (256, 20 * 20), (1, 4)]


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
        cells += grid(["silu"], ["f32"], [(1, 14336)], values=["-1e4"])
        cells += grid(["swiglu"], ["bf16"], [(640, 14336)], ["read_back"])
        cells += grid(
            ["swiglu"], ["f32", "bf16"], STANDARD_SHAPES[2:], threads=[os.cpu_count() or 1]
        )
    return cells
