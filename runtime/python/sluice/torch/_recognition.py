"""Proves that a module's forward is SiLU, or a Llama-style MLP, by running it on symbols.

The run is a proof because the code may not branch, and sees nothing but its argument, the calls of
its children and silu. Any other name, attribute or operation ends it.
"""

import dis
import inspect
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import nn

# ("input",), ("call", child, term), ("silu", term), ("half", index, term) or ("times", term, term)
Term = tuple[Any, ...]
INPUT = ("input",)
# The beginnings of the names of instructions that reach outside, or that handle an exception.
FORBIDDEN = ("IMPORT", "STORE_GLOBAL", "STORE_ATTR", "DELETE", "PUSH_EXC")


class Mlp(NamedTuple):
    """The names of the children. With one projection, its result is [gate... | up...]."""

    projections: tuple[str, ...]  # in the order of their calls
    gate_is_first: bool
    activation: str | None  # None where the forward calls the function itself
    down: str


class Symbol:
    __slots__ = ("_term",)

    def __init__(self, term: Term) -> None:
        self._term = term

    def __mul__(self, other: "Symbol") -> "Symbol":
        return Symbol(("times", self._term, other._term))

    __imul__ = None  # Python would otherwise take `*=` for `*`

    def chunk(self, chunks: int, dim: int) -> tuple["Symbol", ...]:
        if (chunks, dim) != (2, -1):
            raise TypeError("these are not the halves of the last axis")
        return tuple(Symbol(("half", index, self._term)) for index in range(2))


def silu(x: Symbol) -> Symbol:
    return Symbol(("silu", x._term))


def stand_in_for(value: object) -> object:
    functional = SimpleNamespace(silu=silu)
    layers = SimpleNamespace(functional=functional)
    known = [
        (nn.functional.silu, silu),
        (nn.functional, functional),
        (nn, layers),
        (torch, SimpleNamespace(nn=layers)),
    ]
    return next((stand_in for real, stand_in in known if real is value), None)


def is_straight_line(forward: object) -> bool:
    if not isinstance(forward, FunctionType):
        return False
    code = forward.__code__
    return not (
        (code.co_argcount, code.co_kwonlyargcount) != (2, 0)
        or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        or code.co_freevars
        or any(inspect.iscode(constant) for constant in code.co_consts)
        or any(
            each.is_jump_target or each.opname.startswith(FORBIDDEN)
            for each in dis.get_instructions(code)
        )
    )


def run_on_symbols(module: nn.Module) -> tuple[Term, list[str]] | None:
    """The result, and the children that were called, in order."""
    forward = type(module).forward
    is_called_plainly = type(module).__call__ is nn.Module.__call__ and "forward" not in vars(
        module
    )
    if not is_called_plainly or not is_straight_line(forward):
        return None
    calls = []

    def child(name: str) -> Callable[[Symbol], Symbol]:
        def call(x: Symbol, /) -> Symbol:
            calls.append(name)
            return Symbol(("call", name, x._term))

        return call

    code = forward.__code__
    children = SimpleNamespace(**{name: child(name) for name, _ in module.named_children()})
    stand_ins = {name: stand_in_for(forward.__globals__.get(name)) for name in code.co_names}
    scope = {name: value for name, value in stand_ins.items() if value is not None}
    try:
        result = FunctionType(code, {**scope, "__builtins__": {}})(children, Symbol(INPUT))
    except Exception:  # noqa: BLE001 - whatever the forward tried, it is not known here
        return None
    return (result._term, calls) if isinstance(result, Symbol) else None


def is_silu(module: nn.Module) -> bool:
    return run_on_symbols(module) == (("silu", INPUT), [])


def as_mlp(module: nn.Module, is_activation: Callable[[nn.Module], bool]) -> Mlp | None:
    match run_on_symbols(module):
        case (("call", down, ("times", left, right)), calls):
            pass
        case _:
            return None
    for activated, up in ((left, right), (right, left)):
        match activated:
            case ("silu", gate):
                activation = None
            case ("call", activation, gate) if is_activation(getattr(module, activation)):
                pass
            case _:
                continue
        match gate, up:
            case ("call", first, ("input",)), ("call", second, ("input",)):
                used = [first, second]
            case ("half", 0, ("call", first, ("input",))), ("half", 1, whole) if whole == gate[2]:
                used = [first]
            case _:
                continue
        expected = {*used, down} | ({activation} if activation else set())
        if sorted(calls) == sorted(expected) and len(calls) == len(used) + 1 + bool(activation):
            projections = tuple(name for name in calls if name in used)
            return Mlp(projections, projections[0] == first, activation, down)
    return None
