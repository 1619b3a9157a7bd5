"""Finds the instructions that a kernel issues for ordinary values, in nvdisasm's listing."""

import heapq
import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Instruction:
    opcode: str
    is_conditional: bool
    target: str | None  # the label of a branch

    def is_a(self, *names: str) -> bool:
        return self.opcode.split(".")[0] in names

    @property
    def is_wide_load(self) -> bool:
        return self.is_a("LDG") and ".128" in self.opcode


class Kernel:
    def __init__(self, listing: str) -> None:
        self.code: list[Instruction] = []
        self.labels: dict[str, int] = {}
        for line in listing.splitlines():
            if label := re.fullmatch(r"(\.L_\w+):", line):
                self.labels[label[1]] = len(self.code)
            elif parts := re.match(r"\s+/\*\w+\*/\s+(@\S+\s+)?([\w.]+)([^;]*);", line):
                target = re.search(r"\((\.L_\w+)\)", parts[3]) if parts[2][:3] == "BRA" else None
                is_conditional = bool(parts[1] or (target and "," in parts[3]))
                self.code.append(Instruction(parts[2], is_conditional, target and target[1]))

    def is_optional(self, begin: int, end: int) -> bool:
        """Whether a thread with ordinary work may jump from `begin` to `end`. It does not jump over
        plain code, which is work for threads inside the row: only over an alternative, a division's
        slow path, or the barrier of a group that spans warps."""
        return end <= begin or any(
            each.is_a("CALL", "BAR") or (each.is_a("BRA", "EXIT") and not each.is_conditional)
            for each in self.code[begin + 1 : end]
        )

    def successors(self, at: int) -> list[int]:
        instruction = self.code[at]
        if instruction.target:
            target = self.labels[instruction.target]
            if not instruction.is_conditional:
                return [target]
            return [at + 1, target] if self.is_optional(at, target) else [at + 1]
        stops = instruction.is_a("EXIT", "CALL", "RET") and not instruction.is_conditional
        return [] if stops else [at + 1]

    def shortest(self, start: int, is_goal: Callable[[int], bool]) -> list[int]:
        """The instructions from `start` up to a later one, without that. Empty if there is none."""
        queue = [(1, after, [start]) for after in self.successors(start)]
        seen = set()
        while queue:
            length, at, path = heapq.heappop(queue)
            if is_goal(at):
                return path
            if at not in seen:
                seen.add(at)
                for after in self.successors(at):
                    heapq.heappush(queue, (length + 1, after, [*path, at]))
        return []

    def ordinary_paths(self) -> list[list[Instruction]]:
        """One turn of each loop that has wide loads; if there is none, the way from the entry
        through a wide load and a store to the end. Range guards only make a way longer."""
        loops: list[list[int]] = []
        for at, instruction in enumerate(self.code):
            if instruction.is_wide_load and (turn := self.shortest(at, at.__eq__)):
                loops.append(turn)
        paths: list[list[int]] = []
        for turn in sorted(loops, key=len):
            if not any(set(turn) & set(other) for other in paths):
                paths.append(turn)
        return [[self.code[at] for at in path] for path in paths or [self.straight_through()]]

    def straight_through(self) -> list[int]:
        path: list[int] = []
        at = 0
        goals: list[Callable[[int], bool]] = [
            lambda at: self.code[at].is_wide_load and not self.code[at].is_conditional,
            lambda at: self.code[at].is_a("STG"),
            lambda at: self.code[at].is_a("EXIT") and not self.code[at].is_conditional,
        ]
        for is_goal in goals:
            leg = self.shortest(at, is_goal)
            if not leg:
                raise ValueError("no way leads through a wide load and a store")
            path += leg
            at = next(filter(is_goal, self.successors(leg[-1])))
        return [*path, at]


def kernels_in(listing: str) -> dict[str, Kernel]:
    parts = re.split(r"^\.text\.(\w+):$", listing, flags=re.MULTILINE)
    return {name: Kernel(text) for name, text in zip(parts[1::2], parts[2::2], strict=True)}
