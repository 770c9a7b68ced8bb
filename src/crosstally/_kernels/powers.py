"""Sums of the powers of a truth and a prediction, for each cell.

Scores are taken from anchors, which are the cell's first row. Raw powers would lose every digit of
scores that lie far from zero.
"""

import numpy as np

from crosstally._arrays import Codes, Floats, Integers
from crosstally._kernels.jit import kernel

# With h the truth and m the prediction, less their anchors, and d their difference.
TERMS = 9
ONE, H, M, HH, MM, HM, DD, ABS_D, LAST = range(TERMS)
# As floats, 2.2 and 1.2 are a little more than 1 apart.
_ADJACENT = 1 + 1e-12


@kernel
def add_powers(
    ids: Codes,
    truth: Floats,
    predictions: tuple[Floats, ...],
    last: Floats | None,
    weights: Floats | None,
    rows: Integers,
    anchors: Floats,
    sums: Floats,
    products: Floats,
    terms: Floats,
    precision: float,
) -> None:
    """Add each row's terms to its cell: `TERMS` columns of `sums` for each prediction.

    A row with a NaN is skipped. Without `last`, the last term says whether the scores are adjacent.
    `products` gets the sums of the products of every two terms, unless it has no columns. `terms`
    is scratch space, as wide as `sums`. `precision` is the relative error with which the scores
    were stored.
    """
    width = TERMS * len(predictions)
    for row in range(len(ids)):
        cell, is_valid = np.uint64(ids[row]), not np.isnan(truth[row])
        for predicted in predictions:
            is_valid &= not np.isnan(predicted[row])
        if not is_valid:
            continue
        rows[cell] += 1
        weight, is_first = 1.0 if weights is None else weights[row], sums[cell, ONE] == 0
        for side in range(len(predictions)):
            prediction, at = predictions[side][row], TERMS * side
            if is_first:
                anchors[cell, 2 * side], anchors[cell, 2 * side + 1] = truth[row], prediction
            h, m = truth[row] - anchors[cell, 2 * side], prediction - anchors[cell, 2 * side + 1]
            d = abs(prediction - truth[row])
            is_adjacent = d <= _ADJACENT + precision * (abs(prediction) + abs(truth[row]))
            extra = np.float64(is_adjacent) if last is None else last[row]
            row_terms = (1.0, h, m, h * h, m * m, h * m, d * d, d, extra)
            for term in range(TERMS):
                sums[cell, at + term] += weight * row_terms[term]
                terms[at + term] = row_terms[term]
        for i in range(width if products.shape[1] else 0):
            scaled, line = weight * terms[i], products[cell, i * width : (i + 1) * width]
            for j in range(width):
                line[j] += scaled * terms[j]
