"""Reduce the cells of many confusion tables to the sums that formulas need.

`amounts` has a row for each resample of the tables and a column for each cell. A slot is one class
of one group. Cells and slots are sorted by group, and `starts` arrays mark where groups begin.
"""

import numpy as np

from crosstally._arrays import Array, Codes, Floats
from crosstally._kernels.jit import kernel

SCORE_SUMS = 8
# 1.1 and 0.1 are adjacent, whatever binary fractions make of their difference.
_ADJACENT = 1 + 1e-9
_ROUNDING = 1e-15


def segment_sums(values: Array, starts: Codes) -> Array:
    """Compensated sums along the last axis, one for each group."""
    sums = np.empty((len(values), len(starts) - 1))
    _segment_sums(values, starts, sums)
    return sums


@kernel
def _segment_sums(values: Array, starts: Codes, sums: Floats) -> None:
    for resample in range(len(values)):
        for group in range(len(starts) - 1):
            total = compensation = 0.0
            for at in range(starts[group], starts[group + 1]):
                before, value = total, values[resample, at]
                total = before + value
                taken = total - before
                compensation += (before - (total - taken)) + (value - taken)
            sums[resample, group] = total + compensation if np.isfinite(total) else total


def one_against_rest(
    amounts: Floats, truth: Array, predicted: Array, slot_starts: Codes, out: Array
) -> None:
    """Fill `out`, which starts as zeros, with TP, FN, FP and TN for each resample and slot."""
    truth_before, predicted_before = np.empty(out.shape[2]), np.empty(out.shape[2])
    _one_against_rest(amounts, truth, predicted, slot_starts, out, truth_before, predicted_before)


@kernel
def _one_against_rest(
    amounts: Floats,
    truth: Array,
    predicted: Array,
    slot_starts: Codes,
    out: Array,
    truth_before: Floats,
    predicted_before: Floats,
) -> None:
    for resample in range(len(amounts)):
        tp, fn, fp, tn = out[0, resample], out[1, resample], out[2, resample], out[3, resample]
        for cell in range(len(truth)):
            if truth[cell] == predicted[cell]:
                tp[truth[cell]] += amounts[resample, cell]
            else:
                fn[truth[cell]] += amounts[resample, cell]
                fp[predicted[cell]] += amounts[resample, cell]
        # "The rest" is added up from both ends: taking a dominant class from the total cancels.
        for group in range(len(slot_starts) - 1):
            rows = columns = 0.0
            for slot in range(slot_starts[group], slot_starts[group + 1]):
                truth_before[slot], predicted_before[slot] = rows, columns
                rows, columns = rows + (tp[slot] + fn[slot]), columns + (tp[slot] + fp[slot])
            rows = columns = 0.0
            for slot in range(slot_starts[group + 1] - 1, slot_starts[group] - 1, -1):
                other_rows = truth_before[slot] + rows
                other_columns = predicted_before[slot] + columns
                rest, mistaken = other_columns, fn[slot]
                if other_rows <= other_columns:
                    rest, mistaken = other_rows, fp[slot]
                is_rounding = abs(rest - mistaken) <= _ROUNDING * abs(rest)
                tn[slot] = 0.0 if is_rounding else rest - mistaken
                rows, columns = rows + (tp[slot] + fn[slot]), columns + (tp[slot] + fp[slot])


@kernel
def moments(
    amounts: Floats, truth: Array, predicted: Array, cell_starts: Codes, out: Array
) -> None:
    """Fill `out` with the sums of u, v, u², v², uv, d, |d| and [|d| ≤ 1] over each group.

    `truth` and `predicted` are the cells' scores and d is their difference. u and v are the scores
    less those of the group's heaviest cell, so that variances do not cancel.
    """
    for resample in range(len(amounts)):
        for group in range(len(cell_starts) - 1):
            heaviest = cell_starts[group]
            for cell in range(cell_starts[group], cell_starts[group + 1]):
                if amounts[resample, cell] > amounts[resample, heaviest]:
                    heaviest = cell
            for cell in range(cell_starts[group], cell_starts[group + 1]):
                amount = amounts[resample, cell]
                if amount == 0:
                    continue
                u, v = truth[cell] - truth[heaviest], predicted[cell] - predicted[heaviest]
                d = predicted[cell] - truth[cell]
                near = 1.0 if abs(d) <= _ADJACENT else 0.0
                terms = (u, v, u * u, v * v, u * v, d, abs(d), near)
                for term in range(SCORE_SUMS):
                    out[term, resample, group] += amount * terms[term]


def distance_sums(margin: Floats, scores: Floats, order: Codes, slot_starts: Codes) -> Array:
    """For each slot i, the sum over its group's slots j of margin[j] × |score i − score j|.

    `order` sorts each group's slots by score. Slots with no score are last, and are passed over.
    """
    sums = np.zeros(margin.shape)
    _distance_sums(margin, scores, order, slot_starts, sums)
    return sums


@kernel
def _distance_sums(
    margin: Floats, scores: Floats, order: Codes, slot_starts: Codes, sums: Floats
) -> None:
    for resample in range(len(margin)):
        for group in range(len(slot_starts) - 1):
            start, end = slot_starts[group], slot_starts[group + 1]
            while end > start and np.isnan(scores[order[end - 1]]):
                end -= 1
            for first, stop, step in ((start, end, 1), (end - 1, start - 1, -1)):
                weight_passed = distance_sum = 0.0
                for at in range(first + step, stop, step):
                    weight_passed += margin[resample, order[at - step]]
                    distance_sum += weight_passed * abs(
                        scores[order[at]] - scores[order[at - step]]
                    )
                    sums[resample, order[at]] += distance_sum
