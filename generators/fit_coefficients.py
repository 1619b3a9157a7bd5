"""Fits the polynomials for 2^-f and prints generators/coefficients.h."""

import numpy as np
from numpy.typing import NDArray

GRID_POINTS = 1500
REWEIGHTINGS = 1000
# The integer part comes from a rounded product, so a fraction can overshoot a little.
BOUND = 0.5001


def next_coefficient(terms: NDArray[np.float64], target: NDArray[np.float64]) -> float:
    """Lawson's reweighting towards the minimax fit; returns its first coefficient as f32."""
    weights = np.ones_like(target)
    for _ in range(REWEIGHTINGS):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(terms * root[:, None], target * root)[0]
        weights *= np.abs(terms @ solution - target)
        weights /= weights.max()
    return float(np.float32(solution[0]))


def declaration(name: str, degree: int, *, exact_at_zero: bool = False) -> str:
    f = np.linspace(-BOUND, BOUND, GRID_POINTS)
    terms = np.vander(f, degree + 1, increasing=True) * np.exp2(f)[:, None]
    coefficients = [1.0] if exact_at_zero else []
    # Rounding one coefficient at a time lets the later ones absorb each rounding error.
    for fixed in range(len(coefficients), degree + 1):
        coefficients.append(next_coefficient(terms[:, fixed:], 1 - terms[:, :fixed] @ coefficients))
    worst = np.abs(terms @ coefficients - 1).max()
    literals = "".join(f"    {c.hex().replace('0000000p', 'p')}F,\n" for c in coefficients)
    return f"// Relative error {worst:.1e}.\ninline constexpr std::array {name}{{\n{literals}}};\n"


def main() -> None:
    print(f"// Minimax polynomials for 2^-f where |f| <= {BOUND}, constant term first.")
    print("// Written by fit_coefficients.py.")
    print("#pragma once\n\n#include <array>\n\nnamespace sluice {\n// clang-format off\n")
    print(declaration("kExp2F32", 6, exact_at_zero=True))
    print(declaration("kExp2F16", 4))
    print(declaration("kExp2BF16", 3))
    print("// clang-format on\n}  // namespace sluice")


if __name__ == "__main__":
    main()
