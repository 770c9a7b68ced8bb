"""Each row's part in the log loss, the Brier score and the calibration error."""

from typing import NamedTuple

import numpy as np

from crosstally._arrays import Codes, Floats, Mask
from crosstally._kernels.jit import kernel

BINS = 15
_EDGES = np.arange(BINS) / BINS
# For a probability, and for the sum of a row's. A value on the limit is within it, in float32 too.
_NEAR, _NEAR_ONE = 1e-4 + 1e-7, 1e-3 + 1e-7


class RowLosses(NamedTuple):
    log_loss: Floats  # 0 where it is infinite.
    brier: Floats
    gap: Floats  # `is_hit` less the probability of the class whose calibration is measured.
    bin: Codes
    is_hit: Codes  # Whether that class is the true one.
    is_infinite: Codes
    clipped: int  # Rows with a value outside 0 to 1.
    improper: int  # Rows that are too far from holding probabilities.


def row_losses(truth: Codes, scores: Floats, is_counted: Mask, precision: float) -> RowLosses:
    """A single column is the probability of class 1. Only some rows count for the faults.

    `precision` is the relative error with which the scores were stored.
    """
    values, marks = np.empty((3, len(truth))), np.empty((3, len(truth)), np.int8)
    clipped, improper = _fill(truth, scores, is_counted, precision, values, marks)
    np.subtract(0, np.log(values[0], out=values[0]), out=values[0])
    return RowLosses(*values, *marks, int(clipped), int(improper))  # type: ignore[call-arg]


@kernel(8)
def _fill(
    truth: Codes, scores: Floats, is_counted: Mask, precision: float, values: Floats, marks: Codes
) -> tuple[int, int]:
    clipped = improper = 0
    offset = 1 if scores.shape[1] == 1 else 0
    for row in range(len(truth)):
        outside = total = squares = given = 0.0
        stated, is_hit = -1.0, False
        for column in range(scores.shape[1]):
            score, is_true = scores[row, column], truth[row] == column + offset
            chance = min(max(score, 0.0), 1.0) if score == score else 0.0
            outside, total = max(outside, abs(score - chance)), total + chance
            squares += (is_true - chance) ** 2
            given += is_true * chance
            if chance > stated:
                stated, is_hit = chance, is_true
        if offset:
            given, total = abs((1 - is_hit) - stated), 1.0
        if is_counted[row]:
            clipped += 1 if outside > 0 else 0
            improper += 1 if outside > _NEAR or abs(total - 1) > _NEAR_ONE else 0
        place = min(int(stated * BINS), BINS - 1)
        # An edge belongs to the bin below it.
        is_on_edge = place > 0 and stated <= _EDGES[place] * (1 + precision)
        marks[0, row] = place - 1 if is_on_edge else place
        marks[1, row], marks[2, row] = is_hit, given == 0
        values[0, row] = given if given > 0 else 1.0
        values[1, row], values[2, row] = squares, is_hit - stated
    return clipped, improper
