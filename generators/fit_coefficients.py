"""Fits the tables and polynomials of the exponential, and prints generators/coefficients.h."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

GRID_POINTS = 1500
REWEIGHTINGS = 1000
# The index comes from a rounded product, so a fraction can overshoot its step a little.
OVERSHOOT = 1e-4


@dataclass
class Fit:
    """As in exponential.h."""

    centre: float
    omits_one: bool
    table: Floats
    coefficients: list[float]

    def error(self) -> float:
        p = self.centre + fractions(len(self.table))
        polynomial = np.polyval(self.coefficients[::-1], p) + self.omits_one
        entries = self.table / steps(len(self.table))
        return float(np.abs(np.outer(entries, polynomial * np.exp2(p)) - 1).max())


def to_f32(values: Floats) -> Floats:
    return values.astype(np.float32).astype(np.float64)


def steps(size: int) -> Floats:
    return np.exp2(np.arange(size) / size)


def fractions(size: int) -> Floats:
    return np.linspace(-1, 1, GRID_POINTS) * (0.5 / size + OVERSHOOT)


def minimax(terms: Floats, target: Floats) -> Floats:
    """By Lawson's reweighting."""
    weights = np.ones_like(target)
    for _ in range(REWEIGHTINGS):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(terms * root[:, None], target * root)[0]
        weights *= np.abs(terms @ solution - target)
        weights /= weights.max()
    return solution


def rounded_minimax(terms: Floats, known: list[float]) -> list[float]:
    """Rounding one coefficient at a time lets the later ones absorb each rounding error."""
    for fixed in range(len(known), terms.shape[1]):
        rest = minimax(terms[:, fixed:], 1 - terms[:, :fixed] @ known)
        known = [*known, float(np.float32(rest[0]))]
    return known


def terms_at(p: Floats, degree: int) -> Floats:
    return np.vander(p, degree + 1, increasing=True) * np.exp2(p)[:, None]


def offset_for(size: int) -> float:
    """The constant term that brings the table's entries closest to f32 values.

    It keeps the polynomial negative, so that adding 1 to its product stays below 1.
    """
    highest = np.float32(2 ** (-0.5 / size - OVERSHOOT) - 1).view(np.uint32)
    offsets = (highest + np.arange(1 << 23, dtype=np.uint32)).view(np.float32).astype(np.float64)
    worst = np.zeros_like(offsets)
    for step in steps(size):
        entry = step / (1 + offsets)
        worst = np.maximum(worst, np.abs(to_f32(entry) / entry - 1))
    return float(offsets[worst.argmin()])


def precise(size: int, degree: int) -> Fit:
    """For f32, where the leading 1 is added last, and the table's own rounding would show."""
    offset = offset_for(size) if size > 1 else 0.0
    terms = terms_at(fractions(size), degree) / (1 + offset)
    coefficients = rounded_minimax(terms, [1 + offset])
    return Fit(0, True, to_f32(steps(size) / (1 + offset)), [offset, *coefficients[1:]])


def rough(size: int, degree: int) -> Fit:
    """A table takes over the leading coefficient, and a centre near -1 / ln 2 removes the next."""
    if size == 1:
        return Fit(0, False, steps(1), rounded_minimax(terms_at(fractions(1), degree), []))
    centre = round(-size / np.log(2)) / size
    terms = np.delete(terms_at(centre + fractions(size), degree), degree - 1, axis=1)
    *lower, leading = minimax(terms, np.ones(GRID_POINTS))
    coefficients = [float(np.float32(c / leading)) for c in lower]
    return Fit(centre, False, to_f32(leading * steps(size)), [*coefficients, 0, 1])


def literals(values: Floats | list[float]) -> str:
    texts = [f"{float(value).hex().replace('0000000p', 'p')}F," for value in values]
    return "".join(f"\n         {' '.join(texts[i : i + 5])}" for i in range(0, len(texts), 5))


def declaration(fit: Fit) -> str:
    return (
        f"    // Table size {len(fit.table)}, degree {len(fit.coefficients) - 1}: "
        f"relative error {fit.error():.1e}.\n"
        f"    {{.centre = {float(fit.centre)}F, .omits_one = {str(fit.omits_one).lower()},\n"
        f"     .table = {{{literals(fit.table)}}},\n"
        f"     .coefficients = {{{literals(fit.coefficients)}}}}},"
    )


def main() -> None:
    print("// The exponential's tables and minimax polynomials. Written by fit_coefficients.py.")
    print('#pragma once\n\n#include "generators/exponential.h"\n\nnamespace sluice {\n')
    print("// clang-format off\ninline const std::vector<ExponentialFit> kExponentialFits{")
    for size, degree in ((1, 6), (8, 3)):
        print(declaration(precise(size, degree)))
    for size, degree in ((1, 4), (1, 3), (8, 2), (16, 2), (32, 1)):
        print(declaration(rough(size, degree)))
    print("};\n// clang-format on\n\n}  // namespace sluice")


if __name__ == "__main__":
    main()
