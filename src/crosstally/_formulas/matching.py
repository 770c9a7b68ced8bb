"""The pairing of two clusterings' ids that gives the highest kappa."""

from fractions import Fraction

import numpy as np

from crosstally._arrays import Array, Codes, Integers
from crosstally._errors import InputError
from crosstally._kernels.assignment import assign
from crosstally._kernels.counting import count_by

MOST_PAIRS = 25_000_000
MOST_STEPS = 1_500_000_000


def best_pairing(first: Codes, second: Codes, rows: Integers) -> tuple[float, Array, Array]:
    """The kappa and the paired ids, from the distinct cells of a table whose ids count from 0.

    Kappa is a ratio, so one assignment on the counts does not maximise it. Dinkelbach's method
    solves the assignment on n·n_ij − (1 − λ)·r_i·c_j, sets λ to the kappa found, and repeats.
    """
    shape = int(first.max(initial=-1)) + 1, int(second.max(initial=-1)) + 1
    if max(shape) < 2:
        return float("nan"), first, second
    if shape[0] * shape[1] > MOST_PAIRS:
        raise InputError(
            f"Pairing {shape[0]:,} clusters with {shape[1]:,} is past the limit of "
            f"{MOST_PAIRS:,} pairs. Is one of the assignments an id column?"
        )
    counts = np.zeros(shape, np.int64)
    counts[first, second] = rows
    r, c, n = count_by(first, shape[0], rows), count_by(second, shape[1], rows), int(rows.sum())

    steps = MOST_STEPS

    def solve(kappa: Fraction) -> tuple[Fraction, Array, Array]:
        nonlocal steps
        costs = np.outer(r * (float(1 - kappa) / n), c) - counts
        i, j = np.arange(min(shape)), np.zeros(min(shape), np.int64)
        steps = assign(costs if shape[0] <= shape[1] else costs.T.copy(), j, steps)
        if steps < 0:
            raise InputError(
                f"Pairing {shape[0]:,} clusters with {shape[1]:,} is past the limit of "
                f"{MOST_STEPS:,} steps, as it is when the two have little in common. Is one of "
                "the assignments an id column?"
            )
        i, j = (i, j) if shape[0] <= shape[1] else (j, i)
        chance = sum(a * b for a, b in zip(r[i].tolist(), c[j].tolist(), strict=True))
        return Fraction(n * int(counts[i, j].sum()) - chance, n * n - chance), i, j

    best = solve(Fraction(0))
    while (found := solve(best[0]))[0] > best[0]:
        best = found
    return float(best[0]), best[1], best[2]
