"""Sort scores within groups, and sweep a threshold down through them.

The positive and the negative rows are sorted apart, so no label has to travel with its score.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Mask
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import kernel, unsigned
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
        sides: Codes  # Twice the group, plus 1 for a positive row.
        if group is None:
            sides, count = is_positive.view(np.uint8), np.count_nonzero(is_positive)
            sizes: Any = [len(scores) - count, count]
        else:
            sides = 2 * group + is_positive
            sizes = count_by(sides, 2 * groups)
        self._starts = np.zeros(2 * groups + 1, np.int64)
        np.cumsum(sizes, out=self._starts[1:])
        self._order = self._amounts = None
        if len(scores) < _SHORT_SIDE * groups:
            self._order = np.lexsort((scores, sides))
            self._scores = scores[self._order]
        else:
            self._scores = self._placed(scores, sides)
            if amounts is not None:
                self._order = self._placed(np.arange(len(scores)), sides)
            list(map_in_order(self._sort, _tasks(self._starts), threads))
        if amounts is not None:
            self._amounts = amounts[self._order].astype(np.float64, copy=False)

    @cached_property
    def areas(self) -> Areas:
        sums = np.zeros((len(self._starts) // 2, 4))

        def sweep(groups: range) -> None:
            starts = self._starts[2 * groups.start : 2 * groups.stop + 1]
            _sweep(self._scores, self._amounts, starts, sums[groups.start :], None, None)

        list(map_in_order(sweep, _tasks(self._starts[::2]), self._threads))
        return Areas(*sums.T)

    def curve(self, points: Codes | None = None) -> Curve:
        """The cumulative weights at each threshold.

        `points`, which needs amounts, is filled with the index of each row's point.
        """
        rows, groups = len(self._scores), len(self._starts) // 2
        starts, thresholds = np.zeros(groups + 1, np.int64), np.empty_like(self._scores)
        out = starts, thresholds, np.empty(rows), np.empty(rows)
        in_order: Any = None if points is None else np.empty_like(points)
        _sweep(self._scores, self._amounts, self._starts, np.zeros((groups, 4)), out, in_order)
        if points is not None:
            points[self._order] = in_order
        return Curve(starts, *(column[: starts[-1]] for column in out[1:]))

    def _placed(self, values: Array, sides: Codes) -> Array:
        out = np.empty(len(values), values.dtype)
        _place(values, sides, self._starts.copy(), out)
        return out

    def _sort(self, sides: range) -> None:
        if self._order is not None and self._scores.dtype == np.float64:
            sort_segments(self._scores, self._order, self._starts[sides.start : sides.stop + 1])
            return
        for side in sides:
            rows = slice(self._starts[side], self._starts[side + 1])
            if self._order is not None:
                self._order[rows] = self._order[rows][self._scores[rows].argsort()]
            self._scores[rows].sort()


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
    points: Codes | None,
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
                if points is not None:
                    points[positive] = point
                positive -= 1
            while negative >= first and scores[unsigned(negative)] == threshold:
                tied_negatives += 1.0 if amounts is None else amounts[negative]
                if points is not None:
                    points[negative] = point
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
