"""Sums of losses over rows, for the errors of regression and of probabilities.

Each kernel fills a row of `out` for each block of rows, so no sum runs long enough to lose digits.
A value that is not finite makes a sum so, which spares a pass to check for one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._kernels.jit import kernel, step, unsigned
from crosstally._kernels.pool import map_in_order, slices, thread_count

SQUARED, ABSOLUTE, RELATIVE = range(3)
EPSILON = float(np.finfo(np.float64).eps)
_BLOCK = 512
_SLICE_VALUES = 1 << 18
_FACTORS = 16  # So many probabilities of at least EPSILON have a product that float64 holds.


def summed(work: Callable[..., None], arrays: tuple[Any, ...], width: int, *fixed: Any) -> Floats:
    """Run a kernel over slices of the rows, in threads, and add up its `width` sums.

    `work` takes a slice of each array (or None), then the fixed arguments, then `out`.
    """
    length = len(arrays[0])

    def over(rows: slice) -> Floats:
        out = np.zeros((-(-(rows.stop - rows.start) // _BLOCK), width))
        work(*(None if array is None else array[rows] for array in arrays), *fixed, out)
        return out

    if arrays[1].size <= _SLICE_VALUES:
        blocks = over(slice(0, length))
    else:
        size = _BLOCK * max(_SLICE_VALUES * length // (arrays[1].size * _BLOCK), 1)
        blocks = np.concatenate(list(map_in_order(over, slices(length, size), thread_count(None))))
    if len(blocks) == 1:
        return blocks[0]  # type: ignore[no-any-return]
    with np.errstate(all="ignore"):
        return blocks.T.copy().sum(axis=1)  # type: ignore[no-any-return]


@kernel
def sum_errors(
    truth: Floats, predicted: Floats, weights: Floats | None, kind: int, out: Floats
) -> None:
    """Sum each column's errors. The last column of `out` counts truths under `EPSILON`."""
    for block in range(len(out)):
        for column in range(truth.shape[1]):
            total, tiny = 0.0, 0
            for at in range(block * _BLOCK, min((block + 1) * _BLOCK, len(truth))):
                row = unsigned(at)
                true = np.float64(truth[row, column])
                error = abs(true - np.float64(predicted[row, column]))
                if kind == SQUARED:
                    error *= error
                elif kind == RELATIVE:
                    tiny += (abs(true) < EPSILON) & (error != 0)
                    error /= max(abs(true), EPSILON)
                total += error if weights is None else error * weights[row]
            out[block, column] = total
            out[block, -1] += tiny


@kernel
def sum_spreads(
    truth: Floats, predicted: Floats, weights: Floats | None, centres: Floats, out: Floats
) -> None:
    """For each column: the truth and the error less their centres, and the squares of both."""
    for block in range(len(out)):
        for column in range(truth.shape[1]):
            true_centre, error_centre = centres[0, column], centres[1, column]
            truths = errors = true_squares = error_squares = 0.0
            for at in range(block * _BLOCK, min((block + 1) * _BLOCK, len(truth))):
                row = unsigned(at)
                weight = 1.0 if weights is None else weights[row]
                true = np.float64(truth[row, column])
                gap = true - true_centre
                error = (true - np.float64(predicted[row, column])) - error_centre
                truths, true_squares = truths + weight * gap, true_squares + weight * gap * gap
                errors += weight * error
                error_squares += weight * error * error
            out[block, 4 * column], out[block, 4 * column + 1] = truths, errors
            out[block, 4 * column + 2], out[block, 4 * column + 3] = true_squares, error_squares


@step
def _minus_log(probability: float, complement: float) -> float:
    """−log(probability), from the probability or its complement, whichever is more precise."""
    return -math.log1p(-complement) if complement < 0.5 else -np.log(probability)


@kernel
def sum_log_losses(
    classes: Codes, probabilities: Floats, weights: Floats | None, floor: float, out: Floats
) -> None:
    """Sum the log losses, and count the rows whose probability was clipped to `floor`.

    A single column is the probability of class 1. Without weights, several probabilities are
    multiplied before one logarithm is taken.
    """
    is_binary, factors = probabilities.shape[1] == 1, _FACTORS if weights is None else 1
    for first in range(0, len(classes), factors):
        product, complement, clipped = 1.0, 0.0, 0
        for at in range(first, min(first + factors, len(classes))):
            row = unsigned(at)
            if is_binary:  # Arithmetic in place of a branch that could not be predicted.
                positive, label = np.float64(probabilities[row, 0]), np.float64(classes[row])
                probability = (1 - label) + (2 * label - 1) * positive
                rest = label + (1 - 2 * label) * positive
            else:
                probability = np.float64(probabilities[row, classes[row]])
                rest = 1 - probability
            clipped += 1 if probability < floor else 0
            product *= max(probability, floor)
            complement = rest + complement * probability
        loss = _minus_log(product, complement)
        out[first // _BLOCK, 0] += loss if weights is None else loss * weights[first]
        out[first // _BLOCK, 1] += clipped


@kernel
def sum_briers(classes: Codes, probabilities: Floats, weights: Floats | None, out: Floats) -> None:
    """Squared errors, summed over the classes. One column is that of class 1, and counts once."""
    offset = 1 if probabilities.shape[1] == 1 else 0
    for block in range(len(out)):
        total = 0.0
        for at in range(block * _BLOCK, min((block + 1) * _BLOCK, len(classes))):
            row, squares = unsigned(at), 0.0
            for column in range(probabilities.shape[1]):
                error = np.float64(probabilities[row, column]) - (classes[row] == column + offset)
                squares += error * error
            total += squares if weights is None else squares * weights[row]
        out[block, 0] = total


@kernel
def sum_top_hits(
    classes: Codes, scores: Floats, weights: Floats | None, k: int, out: Floats
) -> None:
    """Rows whose class is among the k highest. Of tied classes, the later ones come first."""
    for row in range(len(classes)):
        true_class = int(classes[row])
        score, ahead = scores[row, true_class], 0
        for column in range(scores.shape[1]):
            other = scores[row, unsigned(column)]
            ahead += (other > score) | ((other == score) & (column > true_class))
        out[row // _BLOCK, 0] += (ahead < k) * (1.0 if weights is None else weights[row])
