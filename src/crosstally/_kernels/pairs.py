"""Compare rows of a matrix of runs × questions, pair by pair.

A question that a run lacks is NaN. Questions are sorted by group, and `starts` marks the groups.
"""

import numpy as np

from crosstally._kernels.jit import Codes, Floats, kernel, unsigned

_TILE = 2048  # Questions of every run that stay in the cache together.


@kernel(20)
def count_leads(values: Floats, pairs: Codes, starts: Codes, precision: float, out: Floats) -> None:
    """For each pair and group, the questions on which the first is higher, and the second.

    Two values are tied if they differ by at most `precision` times the larger.
    """
    for group in range(len(starts) - 1):
        for start in range(starts[group], starts[group + 1], _TILE):
            end = min(start + _TILE, starts[group + 1])
            for pair in range(len(pairs)):
                first, second = values[pairs[pair, 0], start:end], values[pairs[pair, 1], start:end]
                higher = lower = 0
                for at in range(len(first)):
                    gap = first[at] - second[at]
                    tolerance = precision * max(abs(first[at]), abs(second[at]))
                    higher += gap > tolerance
                    lower += gap < -tolerance
                out[0, pair, group] += higher
                out[1, pair, group] += lower


@kernel(40)
def sum_differences(values: Floats, pairs: Codes, starts: Codes, units: Codes, out: Floats) -> None:
    """For each pair and group, of the questions that both have: their number, their mean
    difference, the number of units, and the sum of the units' squared residuals.

    A unit's questions lie side by side.
    """
    for pair in range(len(pairs)):
        first, second = values[pairs[pair, 0]], values[pairs[pair, 1]]
        for group in range(len(starts) - 1):
            shared, total, anchor = 0, 0.0, 0.0
            for at in range(starts[group], starts[group + 1]):
                gap = first[unsigned(at)] - second[unsigned(at)]
                if not np.isnan(gap):
                    anchor = anchor if shared else gap
                    shared, total = shared + 1, total + (gap - anchor)
            count, unit, residual, squares = 0, -1, 0.0, 0.0
            offset = total / max(shared, 1)
            for at in range(starts[group], starts[group + 1]):
                gap = first[unsigned(at)] - second[unsigned(at)]
                if not np.isnan(gap):
                    if units[unsigned(at)] != unit:
                        count, unit, squares = count + 1, units[unsigned(at)], squares + residual**2
                        residual = 0.0
                    residual += (gap - anchor) - offset
            out[0, pair, group] = shared
            out[1, pair, group] = (anchor * shared + total) / shared if shared else np.nan
            out[2, pair, group], out[3, pair, group] = count, squares + residual**2
