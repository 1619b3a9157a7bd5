"""What the race is given: loop shapes for its first round, and refinements for its second.

This is the only part of the tuner that knows the names of a schedule's fields.
"""

import re
from itertools import product

SEARCH = "search"
WIDEST_TILE = 256
CACHE_LINE = 64
TYPES = {"f32": 4, "f16": 2, "bf16": 2}  # with their bytes

# Each is an origin: an autoscheduler, the length of the row that it schedules, and its settings.
# Adams2019 has one answer for a whole beam, so greedy searches that drop most options sample it.
# Only its parallel loops split a row finely enough for it to unroll; the runtime replaces them.
CPU_AUTOSCHEDULERS = [
    "Adams2019 elements=65536 parallelism=1",
    *(
        f"Adams2019 elements={elements} parallelism={tasks} "
        f"beam_size=1 random_dropout=1 random_dropout_seed={seed}"
        for elements, tasks, seed in product((512, 2048, 65536), (4, 16), range(1, 7))
    ),
    "Mullapudi2016 elements=65536 parallelism=1",
    "Li2018 elements=65536 parallelism=1",
]
GPU_AUTOSCHEDULERS = [
    "Anderson2021 elements=4194304 parallelism=132",
    "Li2018 elements=4194304 parallelism=132",
    "Mullapudi2016 elements=4194304 parallelism=132 experimental_gpu_schedule=1",
]


def source_of(origin: str) -> str:
    """The search, or an autoscheduler without its settings."""
    return origin.split()[0]


def fields_of(schedule: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in schedule.split())


def joined(*schedules: str) -> str:
    """Later fields replace earlier ones. The order is fixed, so that one schedule has one text."""
    fields = fields_of(" ".join(schedules))
    return " ".join(f"{name}={value}" for name, value in sorted(fields.items()))


def searched(untuned: str) -> list[str]:
    """The search's shapes, around the untuned schedule of the small class."""
    if "block" in fields_of(untuned):
        return [f"vector={v} block={b}" for v, b in product((2, 4, 8, 16), (64, 128, 256, 512))]
    v = int(fields_of(untuned)["vector"])
    plain = [(v, 2), (v, 4), (v, 8), (2 * v, 1), (2 * v, 2), (2 * v, 4), (max(v // 2, 4), 8)]
    return [
        *(f"vector={w}" + f" unroll={n}" * (n > 1) for w, n in plain if w * n <= WIDEST_TILE),
        *(f"vector={w} exponential={w}x1@{WIDEST_TILE}" for w in (v, 2 * v) if w < WIDEST_TILE),
    ]


def tile_of(shape: str) -> int:
    """The elements in an iteration of its outermost loop."""
    fields = fields_of(shape)
    unrolled = int(fields["vector"]) * int(fields.get("unroll", 1))
    return max(unrolled, int(fields.get("tile", 0)), *map(int, re.findall(r"@(\d+)", shape)))


def overlapped(shape: str) -> list[str]:
    """The shape with its unrolled vectors overlapping, which no autoscheduler can say."""
    fields = fields_of(shape)
    can_overlap = int(fields.get("unroll", 1)) >= 4 and not any("@" in v for v in fields.values())
    return [joined(shape, f"lag={lag}") for lag in (2, 4) if can_overlap]


def overlap_of(shape: str) -> str:
    """The words that overlapped() added, if any."""
    return f"lag={lag}" if (lag := fields_of(shape).get("lag")) else ""


def refinements(shape: str, type_: str, size_class: str, untuned: str) -> list[str]:
    """What may be added to a shape in a class, whose untuned schedule shows if it can stream."""
    if size_class == "small" or "block" in fields_of(untuned):
        return []
    found = ["prefetch=1024" if size_class == "medium" else "prefetch=2048"]
    fields = fields_of(shape)
    if "stream" in fields_of(untuned) and int(fields["vector"]) * TYPES[type_] >= CACHE_LINE:
        found += ["stream=1 prefetch=2048", "stream=1 prefetch=8192"]
    return found
