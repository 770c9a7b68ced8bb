"""Loops over the ratings of items."""

import numpy as np

from crosstally._arrays import Codes, Floats, Integers
from crosstally._kernels.jit import kernel, unsigned

# How far apart two ratings are.
UNEQUAL, LINEAR, SQUARED, RATIO = range(4)


@kernel
def add_looked_up(table: Integers, codes: Codes, totals: Integers) -> None:
    for row in range(len(codes)):
        totals[row] += table[unsigned(codes[row])]


def pair_distances(weights: Floats, scores: Floats, starts: Codes, distance: int) -> Floats:
    """For each run of entries, the sum over all k and l of weight k × weight l × their distance.

    Scores ascend within a run. Both arrays have a row for each resample, or one for all. Every term
    that is added is positive, so nothing cancels.
    """
    sums = np.zeros((max(len(weights), len(scores)), len(starts) - 1))
    _pair_distances(weights, scores, starts, distance, sums)
    return sums


@kernel
def _pair_distances(
    weights: Floats, scores: Floats, starts: Codes, distance: int, sums: Floats
) -> None:
    for resample in range(len(sums)):
        w, x = weights[min(resample, len(weights) - 1)], scores[min(resample, len(scores) - 1)]
        for run in range(len(starts) - 1):
            # The weight of the earlier entries, and their distances from this one.
            total = before = linear = squared = 0.0
            for k in range(starts[run] + 1, starts[run + 1]):
                gap = x[k] - x[k - 1]
                before += w[k - 1]
                squared += gap * (2 * linear + gap * before)
                linear += gap * before
                if distance != RATIO:
                    total += w[k] * (before, linear, squared)[distance]
                for j in range(starts[run] if distance == RATIO else k, k):
                    total += w[k] * w[j] * ((x[k] - x[j]) / (x[k] + x[j])) ** 2
            sums[resample, run] = 2 * total
