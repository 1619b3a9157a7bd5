"""Inspects the assembly of one x86 target's kernels. Nothing is run."""

import re
import sys
from pathlib import Path

from testbed.assembly import Flow, functions

LANES = {"avx512": 16, "avx2": 8}
TYPES = ("f32", "f16", "bf16")
# The most instructions for each register of ordinary values in the untuned kernels, by type. Loads,
# copies and the loop's own instructions count.
MOST = {
    "avx512": {
        "silu": (21, 17, 19),
        "swish": (22, 18, 20),
        "swiglu": (23, 20, 21),
        "silu_backward": (28, 25, 23),
        "swiglu_backward": (42, 36, 37),
    },
    "avx2": {
        "silu": (27, 16, 19),
        "swish": (28, 16, 20),
        "swiglu": (28, 18, 22),
        "silu_backward": (32, 30, 30),
        "swiglu_backward": (40, 35, 37),
    },
}
RARE = "# unusual values"


def ordinary_loop(body):
    """The blocks of the loop over ordinary tiles, each with whether it is a loop of its own."""
    flow = Flow.of(body, RARE)
    blocks, following = flow.blocks, flow.following
    test = next(i for i, after in enumerate(following) if any(RARE in blocks[j] for j in after))
    loop = flow.shortest_loop(test, lambda block: RARE not in block)
    assert loop, "the range test is not in a loop"
    return [(blocks[i], i in following[i]) for i in loop]


def faults_of(target, symbol, is_tuned, tile, fields, body):
    if re.search(r"\bcall", body):
        yield "has a call"
    for field, instruction in (("stream", "vmovnt"), ("prefetch", "prefetcht0")):
        if (field in fields) != (instruction in body):
            yield f"{'lacks' if field in fields else 'has'} {instruction}"
    if "_lookup_" in symbol or "_dynamic_" in symbol:
        return
    if RARE not in body:
        yield "has no range branch"
        return
    name = re.fullmatch(rf"sluice_kernel_(\w+)_({'|'.join(TYPES)})_{target}_dense_small\w*", symbol)
    if name and name[1] in MOST[target] and not is_tuned:
        turns = tile // int(fields["vector"])
        total = sum(len(block) * (turns if loops else 1) for block, loops in ordinary_loop(body))
        count, most = total * LANES[target] / tile, MOST[target][name[1]][TYPES.index(name[2])]
        print(f"{name[1]} {name[2]}: {count:.1f} instructions for each register")
        if count > most:
            yield f"takes more than {most}"


def main(target, *files):
    faults, checked = [], 0
    for path in map(Path, files):
        bodies = functions(path.read_text())
        for line in path.with_suffix(".schedules").read_text().splitlines():
            symbol, origin, tile, *words = line.split()
            fields = dict(word.split("=") for word in words)
            found = faults_of(target, symbol, origin == "tuned", int(tile), fields, bodies[symbol])
            faults += [f"{symbol} {fault}" for fault in found]
            checked += 1
    if faults or not checked:
        sys.exit("\n".join(faults) or "there are no kernels in these files")
    print(f"{checked} kernels have their range branches, streaming stores and prefetches.")


if __name__ == "__main__":
    main(*sys.argv[1:])
