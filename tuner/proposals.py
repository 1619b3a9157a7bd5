"""What the race is given: loop shapes for its first round, and refinements for its second.

This is the only part of the tuner that knows the names of a schedule's fields.
"""

from itertools import product

SEARCH = "search"
WIDEST_TILE = 256
CACHE_LINE = 64
TYPES = {"f32": 4, "f16": 2, "bf16": 2}  # with their bytes

# Each is an origin: an autoscheduler, and its settings. The runtime, not the kernel, uses a CPU's
# threads.
CPU_AUTOSCHEDULERS = [
    "Adams2019 parallelism=1",
    *(f"Adams2019 parallelism=1 random_dropout=50 random_dropout_seed={n}" for n in (1, 2, 3)),
    "Mullapudi2016 parallelism=1",
    "Li2018 parallelism=1",
]
GPU_AUTOSCHEDULERS = [
    "Anderson2021 parallelism=132",
    "Li2018 parallelism=132",
    "Mullapudi2016 parallelism=132 experimental_gpu_schedule=1",
]
# The length of the row that they schedule.
CPU_ELEMENTS, GPU_ELEMENTS = 24 * 11008, 1 << 22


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
    return [
        *(f"vector={width}" for width in (v // 2, v, 2 * v, 4 * v) if width <= WIDEST_TILE),
        *(f"vector={width} unroll=2" for width in (v, 2 * v) if 2 * width <= WIDEST_TILE),
        *(f"vector={width} fission={WIDEST_TILE}" for width in (v // 2, v)),
    ]


def refinements(shape: str, type_: str, size_class: str, untuned: str) -> list[str]:
    """What may be added to a shape in a class, whose untuned schedule shows if it can stream."""
    if size_class == "small" or "block" in fields_of(untuned):
        return []
    found = ["prefetch=2048"]
    fields = fields_of(shape)
    if "stream" in fields_of(untuned) and int(fields["vector"]) * TYPES[type_] >= CACHE_LINE:
        prefetching = ["stream=1 prefetch=2048", "stream=1 prefetch=8192"]
        found += ["stream=1", *prefetching]
        # Shorter blocks spread the loads and stores more evenly.
        if (shorter := int(fields.get("fission", 0)) // 2) >= int(fields["vector"]):
            found += [f"{words} fission={shorter}" for words in prefetching]
    return found
