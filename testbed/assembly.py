"""Finds the loops in the assembly that LLVM writes for x86-64 and AArch64."""

import re
from collections.abc import Callable
from dataclasses import dataclass

BRANCH = re.compile(
    r"(j\w+|b|b\.?(?:eq|ne|[lg][te]|lo|ls|hi|hs|cc|cs|mi|pl)|[ct]bn?z) .*?(\.L\w+)$"
)


def functions(assembly: str) -> dict[str, str]:
    return dict(re.findall(r"(?ms)^(\w+):.*?\n(.*?)^\s*\.size", assembly))


@dataclass
class Flow:
    """A function's basic blocks, and the blocks that may follow each."""

    blocks: list[list[str]]
    following: list[list[int]]

    @staticmethod
    def of(body: str, comment_to_keep: str | None = None) -> "Flow":
        blocks: list[list[str]] = [[]]
        labels = {}
        for raw in body.splitlines():
            line = " ".join(raw.split("//")[0].split())
            if line.endswith(":"):
                labels[line[:-1]] = len(blocks)
                blocks.append([])
            elif line[:1].isalpha() or line == comment_to_keep:
                blocks[-1].append(line)
                if BRANCH.match(line) or line.startswith("ret"):
                    blocks.append([])
        following = []
        for index, block in enumerate(blocks):
            last = block[-1] if block else ""
            branch = BRANCH.match(last)
            ends = last.startswith(("ret", "jmp ", "b ")) or index + 1 == len(blocks)
            following.append(([labels[branch[2]]] if branch else []) + [index + 1] * (not ends))
        return Flow(blocks, following)

    def shortest_loop(
        self, start: int, may_enter: Callable[[list[str]], bool] = lambda _: True
    ) -> list[int]:
        """The fewest blocks that lead from `start` back to it; none if it is not in a loop."""
        paths, seen = [[start]], {start}
        for path in paths:
            if start in self.following[path[-1]]:
                return path
            for index in self.following[path[-1]]:
                if index not in seen and may_enter(self.blocks[index]):
                    seen.add(index)
                    paths.append([*path, index])
        return []

    def inner_loops(self) -> list[list[str]]:
        """The instructions of each loop that holds no other."""
        found = map(self.shortest_loop, range(len(self.blocks)))
        loops = {frozenset(i for i in loop if self.blocks[i]): loop for loop in found if loop}
        inner = [loop for held, loop in loops.items() if not any(other < held for other in loops)]
        return [[line for i in sorted(loop) for line in self.blocks[i]] for loop in inner]
