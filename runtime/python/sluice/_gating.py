from typing import NamedTuple

from sluice import _core


class Gating(NamedTuple):
    """With g = min(gate, gate_max):

    y = g * sigmoid(beta * g) * (clamp(up, -up_limit, up_limit) + up_offset)
    """

    beta: float = 1.0
    gate_max: float = float("inf")
    up_limit: float = float("inf")
    up_offset: float = 0.0


PLAIN, GPT_OSS, DEEPSEEK_V4 = (Gating(*preset) for preset in _core.gating_presets())
