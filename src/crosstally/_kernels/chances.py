"""Each row's term of the log loss, the Brier score and the calibration error."""

from typing import NamedTuple

import numpy as np

from crosstally._arrays import Codes, Floats, Mask
from crosstally._kernels.jit import kernel

BINS = 15
_EDGES = np.arange(BINS) / BINS
# For a probability, and for the sum of a row's. A value on the limit is within it, in float32 too.
_RANGE_TOLERANCE, _SUM_TOLERANCE = 1e-4 + 1e-7, 1e-3 + 1e-7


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
    """Compute each row's losses. A single column of scores is the probability of class 1.

    Only the rows in `is_counted` add to `clipped` and `improper`. `precision` is the relative error
    with which the scores were stored.
    """
    values, marks = np.empty((3, len(truth))), np.empty((3, len(truth)), np.int8)
    clipped, improper = _fill(truth, scores, is_counted, precision, values, marks)
    np.subtract(0, np.log(values[0], out=values[0]), out=values[0])
    return RowLosses(*values, *marks, int(clipped), int(improper))  # type: ignore[call-arg]


@kernel
def _fill(
    truth: Codes, scores: Floats, is_counted: Mask, precision: float, values: Floats, marks: Codes
) -> tuple[int, int]:
    """Fill the per-row fields of `RowLosses`, and return its `clipped` and `improper`.

    The rows of `values` are the true class's probability, `brier` and `gap`. The rows of `marks`
    are `bin`, `is_hit` and `is_infinite`.
    """
    clipped = improper = 0
    offset = 1 if scores.shape[1] == 1 else 0
    for row in range(len(truth)):
        outside = total = squares = true_probability = 0.0
        confidence, is_hit = -1.0, False
        for column in range(scores.shape[1]):
            score, is_true = scores[row, column], truth[row] == column + offset
            probability = min(max(score, 0.0), 1.0) if score == score else 0.0
            outside, total = max(outside, abs(score - probability)), total + probability
            squares += (is_true - probability) ** 2
            true_probability += is_true * probability
            if probability > confidence:
                confidence, is_hit = probability, is_true
        if offset:
            true_probability, total = abs((1 - is_hit) - confidence), 1.0
        if is_counted[row]:
            clipped += 1 if outside > 0 else 0
            improper += 1 if outside > _RANGE_TOLERANCE or abs(total - 1) > _SUM_TOLERANCE else 0
        bin_index = min(int(confidence * BINS), BINS - 1)
        # An edge belongs to the bin below it.
        is_on_edge = bin_index > 0 and confidence <= _EDGES[bin_index] * (1 + precision)
        marks[0, row] = bin_index - 1 if is_on_edge else bin_index
        marks[1, row], marks[2, row] = is_hit, true_probability == 0
        values[0, row] = true_probability if true_probability > 0 else 1.0
        values[1, row], values[2, row] = squares, is_hit - confidence
    return clipped, improper
