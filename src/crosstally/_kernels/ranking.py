"""Sort scores within groups, and sweep a threshold down through them.

The positive and the negative rows are sorted apart, so no label has to travel with its score.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import kernel, step, unsigned
from crosstally._kernels.pool import map_in_order
from crosstally._kernels.sorting import sort_segments

_TASK_ROWS = 1 << 16
_SHORT_SIDE = 16  # Under it, a call to sort costs more than the sorting.


class Curve(NamedTuple):
    """A point for each distinct score of each group, the highest first."""

    starts: Codes  # Where each group's points begin.
    thresholds: Array
    positives: Floats  # The weight of the group's positive rows at or above the threshold.
    negatives: Floats


class Areas(NamedTuple):
    """Sums for each group."""

    positives: Floats
    negatives: Floats
    wins: Floats  # Pairs in which the positive row is higher. A tie is half.
    precisions: Floats  # Of the positive rows, each at its own score.


class Order(NamedTuple):
    """Each group's negative rows and then its positive rows, each side by ascending score."""

    starts: Codes  # Where each side of each group begins.
    rows: Codes


class Ranking:
    """Finite scores, sorted within each group. With no `amounts`, each row counts once."""

    def __init__(
        self,
        scores: Array,
        is_positive: Mask,
        amounts: Array | None = None,
        group: Codes | None = None,
        groups: int = 1,
        threads: int = 1,
    ) -> None:
        self._threads = threads
        self._amounts = None
        if amounts is not None or len(scores) < _SHORT_SIDE * groups:
            self._starts, rows = order_of(scores, is_positive, group, groups, threads)
            self._scores = scores[rows]
            if amounts is not None:
                self._amounts = amounts[rows].astype(np.float64, copy=False)
            return
        sides, starts = _sides(is_positive, group, groups)
        placed = _placed(scores, sides, starts)

        def sort(task: range) -> None:
            for side in task:
                placed[starts[side] : starts[side + 1]].sort()

        list(map_in_order(sort, _tasks(starts), threads))
        self._starts, self._scores = starts, placed

    @cached_property
    def areas(self) -> Areas:
        sums = np.zeros((len(self._starts) // 2, 4))

        def sweep(groups: range) -> None:
            starts = self._starts[2 * groups.start : 2 * groups.stop + 1]
            _sweep(self._scores, self._amounts, starts, sums[groups.start :], None)

        list(map_in_order(sweep, _tasks(self._starts[::2]), self._threads))
        return Areas(*sums.T)

    def curve(self) -> Curve:
        """The cumulative weights at each threshold."""
        rows, groups = len(self._scores), len(self._starts) // 2
        starts, thresholds = np.zeros(groups + 1, np.int64), np.empty_like(self._scores)
        out = starts, thresholds, np.empty(rows), np.empty(rows)
        _sweep(self._scores, self._amounts, self._starts, np.zeros((groups, 4)), out)
        return Curve(starts, *(column[: starts[-1]] for column in out[1:]))


def order_of(
    scores: Array, is_positive: Mask, group: Codes | None, groups: int, threads: int
) -> Order:
    sides, starts = _sides(is_positive, group, groups)
    dtype: Any = np.int32 if len(scores) < 1 << 31 else np.int64
    if scores.dtype not in (np.float32, np.float64):  # Floats may not tell these scores apart.
        return Order(starts, np.lexsort((scores, sides)).astype(dtype))
    placed = _placed(scores, sides, starts).astype(np.float64, copy=False)
    rows = _placed(np.arange(len(scores), dtype=dtype), sides, starts)

    def sort(task: range) -> None:
        sort_segments(placed, rows, starts[task.start : task.stop + 1])

    list(map_in_order(sort, _tasks(starts), threads))
    return Order(starts, rows)


def add_effects(
    order: Order,
    scores: Floats,
    counts: Integers | None,
    areas: Areas,
    factors: Floats,
    out: Floats,
    *,
    on_roc_auc: bool,
) -> None:
    """Add to `out` each row's influence on ROC AUC or average precision, times its group's factor.

    An entry stands for `counts` equal rows, and gets the influence of one. A group has P positive
    and N negative rows. If its value is undefined, it gets NaN unless its factor is 0.

    For ROC AUC, the squares add up to the variance of DeLong and others (1988). The placement V of
    a positive row is the share of negative rows below it. That of a negative row is the share of
    positive rows above it. Ties count half.

        variance = Σ_positive (V − AUC)² / (P (P − 1)) + Σ_negative (V − AUC)² / (N (N − 1))

    For average precision (AP), the influence is the derivative by the row's weight. The k-th
    highest score has g_k positive rows, c_k rows at or above it, and the precision p_k, so that
    AP = Σ g_k p_k / P. A row with the j-th score counts in c_k there and at every lower score:

        negative row:  −Σ_{k ≥ j} g_k p_k / c_k / P
        positive row:  the same, + (p_j − AP + Σ_{k ≥ j} g_k / c_k) / P
    """
    effects = scores[order.rows]
    amounts = None if counts is None else counts[order.rows].astype(np.float64)
    _scores_to_effects(effects, amounts, order.starts, np.stack(areas, axis=1), on_roc_auc)
    _add_in_row_order(effects, order.starts, order.rows, factors, out)


def _sides(is_positive: Mask, group: Codes | None, groups: int) -> tuple[Codes, Codes]:
    """Each row's side, which is twice its group plus 1 if it is positive, and where each starts."""
    sides: Codes
    if group is None:
        sides, count = is_positive.view(np.uint8), np.count_nonzero(is_positive)
        sizes: Any = [len(sides) - count, count]
    else:
        sides = 2 * group + is_positive
        sizes = count_by(sides, 2 * groups)
    starts = np.zeros(2 * groups + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return sides, starts


def _placed(values: Array, sides: Codes, starts: Codes) -> Array:
    out = np.empty(len(values), values.dtype)
    _place(values, sides, starts.copy(), out)
    return out


def _tasks(starts: Codes) -> list[range]:
    """Runs of neighbouring segments that are each worth a thread."""
    if starts[-1] <= _TASK_ROWS:
        return [range(len(starts) - 1)]
    firsts = np.flatnonzero(np.diff(starts[:-1] // _TASK_ROWS, prepend=-1)).tolist()
    return list(map(range, firsts, [*firsts[1:], len(starts) - 1]))


@kernel
def _place(values: Array, sides: Codes, free: Codes, out: Array) -> None:
    for row in range(len(values)):
        side = unsigned(sides[row])
        out[unsigned(free[side])] = values[row]
        free[side] += 1


@kernel
def _sweep(
    scores: Array,
    amounts: Floats | None,
    starts: Codes,
    sums: Floats,
    curve: tuple[Codes, Array, Floats, Floats] | None,
) -> None:
    point = 0
    for group in range(len(starts) // 2):
        first, middle = starts[2 * group], starts[2 * group + 1]
        negative, positive = middle - 1, starts[2 * group + 2] - 1
        positives = negatives = wins = precisions = 0.0
        while negative >= first or positive >= middle:
            threshold = max(
                scores[unsigned(negative if negative >= first else positive)],
                scores[unsigned(positive if positive >= middle else negative)],
            )
            tied_positives = tied_negatives = 0.0
            while positive >= middle and scores[unsigned(positive)] == threshold:
                tied_positives += 1.0 if amounts is None else amounts[positive]
                positive -= 1
            while negative >= first and scores[unsigned(negative)] == threshold:
                tied_negatives += 1.0 if amounts is None else amounts[negative]
                negative -= 1
            wins += tied_negatives * (positives + tied_positives / 2)
            positives, negatives = positives + tied_positives, negatives + tied_negatives
            if tied_positives != 0 and positives + negatives != 0:
                precisions += tied_positives * (positives / (positives + negatives))
            if curve is not None:
                curve[1][point] = threshold
                curve[2][point], curve[3][point] = positives, negatives
            point += 1
        if curve is not None:
            curve[0][group + 1] = point
        sums[group, 0], sums[group, 1] = positives, negatives
        sums[group, 2], sums[group, 3] = wins, precisions


@step
def _ties(
    scores: Floats, amounts: Floats | None, first: int, stop: int, score: float
) -> tuple[int, float]:
    """The end of the entries from `first` on that have this score, and their total amount."""
    total = 0.0
    while first < stop and scores[unsigned(first)] == score:
        total += 1.0 if amounts is None else amounts[unsigned(first)]
        first += 1
    return first, total


@kernel
def _scores_to_effects(
    scores: Floats, amounts: Floats | None, starts: Codes, areas: Floats, on_roc_auc: bool
) -> None:
    """Sweep up from the lowest score, and replace each by the influence of its row."""
    for group in range(len(areas)):
        negative, middle, stop = starts[2 * group], starts[2 * group + 1], starts[2 * group + 2]
        positive = middle
        all_positives, all_negatives = areas[group, 0], areas[group, 1]
        auc = areas[group, 2] / (all_positives * all_negatives)
        mean_precision = areas[group, 3] / all_positives
        positive_scale = np.sqrt(all_positives * max(all_positives - 1, 1.0))
        negative_scale = np.sqrt(all_negatives * max(all_negatives - 1, 1.0))
        positives, negatives = all_positives, all_negatives  # At or above the threshold.
        loss = gain = 0.0
        while negative < middle or positive < stop:
            threshold = min(
                scores[unsigned(negative if negative < middle else positive)],
                scores[unsigned(positive if positive < stop else negative)],
            )
            next_negative, tied_negatives = _ties(scores, amounts, negative, middle, threshold)
            next_positive, tied_positives = _ties(scores, amounts, positive, stop, threshold)
            if on_roc_auc:
                placement = 1 - (negatives - tied_negatives / 2) / all_negatives
                of_positive = (placement - auc) / positive_scale
                placement = (positives - tied_positives / 2) / all_positives
                of_negative = (placement - auc) / negative_scale
            else:
                selected = positives + negatives
                precision, share = positives / selected, tied_positives / selected
                loss, gain = loss + share * precision, gain + share
                of_negative = -loss / all_positives
                of_positive = (precision - mean_precision + gain - loss) / all_positives
            for at in range(negative, next_negative):
                scores[unsigned(at)] = of_negative
            for at in range(positive, next_positive):
                scores[unsigned(at)] = of_positive
            negative, positive = next_negative, next_positive
            positives, negatives = positives - tied_positives, negatives - tied_negatives


@kernel
def _add_in_row_order(
    values: Floats, starts: Codes, rows: Codes, factors: Floats, out: Floats
) -> None:
    for group in range(len(factors)):
        factor = factors[group]
        if factor != 0:
            for at in range(starts[2 * group], starts[2 * group + 2]):
                out[unsigned(rows[unsigned(at)])] += factor * values[unsigned(at)]
