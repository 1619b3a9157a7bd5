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

    @staticmethod
    def step(limit: float) -> "Gating":
        """min(silu(gate), limit) * clamp(up, -limit, limit), as in Step 3.5."""
        if not limit > 0:
            raise _core.Error(f"the limit must be positive, not {limit}")
        return Gating(*fields_of_step(limit))


def fields_of_step(limit: float) -> tuple[float, ...]:
    """A function of its own, so that torch.compile can be told to take its result as constant."""
    return tuple(_core.step_gating(float(limit)))


PLAIN, GPT_OSS, DEEPSEEK_V4 = (Gating(*preset) for preset in _core.gating_presets())
