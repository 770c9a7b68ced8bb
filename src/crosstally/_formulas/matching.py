"""The pairing of two clusterings' ids that gives the highest kappa."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from crosstally._arrays import Codes, Floats, Integers
from crosstally._errors import InputError
from crosstally._kernels.counting import count_by

MOST_PAIRS = 25_000_000  # The cross table is held as a dense matrix.
MOST_SOLVED_PAIRS = 4_000_000  # The solver's time is cubic: seconds for unrelated clusterings.


class Pairing(NamedTuple):
    """The id `first[i]` of one clustering is paired with the id `second[i]` of the other."""

    kappa: float
    first: Codes
    second: Codes


def best_pairing(first: Codes, second: Codes, rows: Integers) -> Pairing:
    """Maximise kappa, given the distinct cells of a cross table whose ids count from 0.

    Kappa is a ratio, so one assignment on the counts does not maximise it. Dinkelbach's method
    solves the assignment on n_ij − (1 − λ)·r_i·c_j / n, where r and c are the margins. It then
    sets λ to the kappa of that pairing, and repeats until kappa stops rising.
    """
    shape = int(first.max(initial=-1)) + 1, int(second.max(initial=-1)) + 1
    if max(shape) < 2:
        return Pairing(float("nan"), first, second)
    if shape[0] * shape[1] > MOST_PAIRS:
        raise _past_limit(shape, f"{MOST_PAIRS:,} pairs")
    counts = np.zeros(shape, np.int64)
    counts[first, second] = rows
    row_totals, column_totals = count_by(first, shape[0], rows), count_by(second, shape[1], rows)
    n = int(rows.sum())

    def improved(kappa: Fraction) -> tuple[Fraction, Codes, Codes]:
        costs = np.outer(row_totals * (float(1 - kappa) / n), column_totals)
        costs -= counts
        i, j = _cheapest_assignment(costs)
        # Python's integers keep kappa exact, so rounding cannot prolong the loop.
        margins = zip(row_totals[i].tolist(), column_totals[j].tolist(), strict=True)
        expected = sum(row_total * column_total for row_total, column_total in margins)
        return Fraction(n * int(counts[i, j].sum()) - expected, n * n - expected), i, j

    kappa, first_ids, second_ids = improved(Fraction(0))
    while True:
        next_kappa, next_first, next_second = improved(kappa)
        if next_kappa <= kappa:
            return Pairing(float(kappa), first_ids, second_ids)
        kappa, first_ids, second_ids = next_kappa, next_first, next_second


def _cheapest_assignment(costs: Floats) -> tuple[Codes, Codes]:
    """The rows and columns of the one-to-one assignment with the least total cost."""
    height, width = costs.shape
    # If the ids of the shorter side all prefer different partners, no assignment is cheaper.
    preferred = costs.argmin(axis=1 if height <= width else 0)
    if np.bincount(preferred).max() == 1:
        ids = np.arange(len(preferred))
        return (ids, preferred) if height <= width else (preferred, ids)
    if costs.size > MOST_SOLVED_PAIRS:
        raise _past_limit(
            (height, width),
            f"{MOST_SOLVED_PAIRS:,} pairs, which applies when clusters compete for a partner",
        )
    from scipy.optimize import linear_sum_assignment  # Slow to import, and often not needed.

    rows, columns = linear_sum_assignment(costs)
    return rows, columns


def _past_limit(shape: tuple[int, int], limit: str) -> InputError:
    return InputError(
        f"Pairing {shape[0]:,} clusters with {shape[1]:,} is past the limit of {limit}. "
        "Is one of the assignments an id column?"
    )
