"""Fits the polynomials for 2^f and 2^-f, and prints generators/coefficients.h."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

GRID_POINTS = 1500
REWEIGHTINGS = 1000
# The integer part comes from a rounded product, so a fraction can overshoot a little.
NEAREST_BOUND = 0.5001


@dataclass(frozen=True)
class Fit:
    name: str
    degree: int
    sign: int
    low: float
    high: float
    exact_at_zero: bool = False


FITS = (
    Fit("kExp2NearestF32", 6, -1, -NEAREST_BOUND, NEAREST_BOUND, exact_at_zero=True),
    Fit("kExp2NearestF16", 4, -1, -NEAREST_BOUND, NEAREST_BOUND),
    Fit("kExp2NearestBF16", 3, -1, -NEAREST_BOUND, NEAREST_BOUND),
    Fit("kExp2FloorF16", 4, 1, 0, 1),
    Fit("kExp2FloorBF16", 3, 1, 0, 1),
)


def next_coefficient(terms: NDArray[np.float64], target: NDArray[np.float64]) -> float:
    """Lawson's reweighting towards the minimax fit; returns its first coefficient as f32."""
    weights = np.ones_like(target)
    for _ in range(REWEIGHTINGS):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(terms * root[:, None], target * root)[0]
        weights *= np.abs(terms @ solution - target)
        weights /= weights.max()
    return float(np.float32(solution[0]))


def declaration(fit: Fit) -> str:
    f = np.linspace(fit.low, fit.high, GRID_POINTS)
    terms = np.vander(f, fit.degree + 1, increasing=True) / np.exp2(fit.sign * f)[:, None]
    coefficients = [1.0] if fit.exact_at_zero else []
    # Rounding one coefficient at a time lets the later ones absorb each rounding error.
    for fixed in range(len(coefficients), fit.degree + 1):
        coefficients.append(next_coefficient(terms[:, fixed:], 1 - terms[:, :fixed] @ coefficients))
    worst = np.abs(terms @ coefficients - 1).max()
    literals = "".join(f"    {c.hex().replace('0000000p', 'p')}F,\n" for c in coefficients)
    return (
        f"// 2^{'-' if fit.sign < 0 else ''}f on [{fit.low}, {fit.high}], "
        f"to a relative {worst:.1e}.\n"
        f"inline constexpr std::array {fit.name}{{\n{literals}}};\n"
    )


def main() -> None:
    print("// Minimax polynomials, constant term first. Written by fit_coefficients.py.")
    print("#pragma once\n\n#include <array>\n\nnamespace sluice {\n")
    for fit in FITS:
        print(declaration(fit))
    print("}  // namespace sluice")


if __name__ == "__main__":
    main()
