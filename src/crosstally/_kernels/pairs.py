"""Compare the rows of matrices of runs × questions, pair by pair.

A question that a run lacks is NaN. `starts` divides the questions into segments, such as groups.
Two values are tied if they differ by at most `precision` times the larger.
"""

import numpy as np

from crosstally._arrays import Codes, Floats, Integers
from crosstally._kernels.jit import kernel, step

_TILE = 2048  # So many questions of every run stay in the cache together.
MOMENTS = 5
ROWS, WEIGHT, ANCHOR, SUM, SQUARES = range(MOMENTS)


@step
def _difference(first: float, second: float, precision: float) -> float:
    gap = first - second
    return 0.0 if abs(gap) <= precision * max(abs(first), abs(second)) else gap


@kernel
def fill_matrices(
    run: Codes, question: Codes, means: Floats, rows: Integers, values: Floats, samples: Integers
) -> None:
    """Put each cell's mean and its number of rows at its run and question."""
    for cell in range(len(run)):
        place = np.uint64(run[cell]), np.uint64(question[cell])
        values[place] = means[cell]
        samples[place] = rows[cell]


@kernel
def count_leads(values: Floats, pairs: Codes, starts: Codes, precision: float, out: Floats) -> None:
    """For each pair and segment, count the questions where the first is higher, and where lower."""
    for segment in range(len(starts) - 1):
        for start in range(starts[segment], starts[segment + 1], _TILE):
            end = min(start + _TILE, starts[segment + 1])
            for pair in range(len(pairs)):
                first, second = values[pairs[pair, 0], start:end], values[pairs[pair, 1], start:end]
                higher = lower = 0
                for question in range(len(first)):
                    gap = first[question] - second[question]
                    tolerance = precision * (abs(first[question]) + abs(second[question])) / 2
                    higher += gap > tolerance
                    lower += gap < -tolerance
                out[0, pair, segment] += higher
                out[1, pair, segment] += lower


@kernel
def sum_differences(
    values: Floats,
    others: Floats,
    pairs: Codes,
    starts: Codes,
    weights: Floats | None,
    precision: float,
    out: Floats,
) -> None:
    """For each pair and segment, the `MOMENTS` of values[pair[0]] − others[pair[1]].

    The anchor is the first difference, the sum is of the differences minus the anchor, and the
    squares are around their mean.
    """
    for pair in range(len(pairs)):
        for segment in range(len(starts) - 1):
            start, end = starts[segment], starts[segment + 1]
            first, second = values[pairs[pair, 0], start:end], others[pairs[pair, 1], start:end]
            rows, total_weight, anchor, total = 0, 0.0, 0.0, 0.0
            for question in range(len(first)):
                gap = _difference(first[question], second[question], precision)
                if not np.isnan(gap):
                    weight = 1.0 if weights is None else weights[start + question]
                    anchor = anchor if total_weight > 0 else gap
                    rows += 1
                    total_weight += weight
                    total += weight * (gap - anchor)
            offset = total / total_weight if total_weight > 0 else 0.0
            squares = 0.0
            for question in range(len(first)):
                gap = _difference(first[question], second[question], precision)
                if not np.isnan(gap):
                    weight = 1.0 if weights is None else weights[start + question]
                    squares += weight * ((gap - anchor) - offset) ** 2
            out[ROWS, pair, segment] = rows
            out[WEIGHT, pair, segment] = total_weight
            out[ANCHOR, pair, segment] = anchor
            out[SUM, pair, segment] = total
            out[SQUARES, pair, segment] = squares
