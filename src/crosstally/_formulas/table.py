"""The input of the formulas for labels: margins, diagonal and score sums of confusion matrices.

A `Table` holds the matrices of many groups, each as observed or in many resamples. Values of a
class have the shape (resamples, slots), where a slot is one class of one group. Values of a group
have the shape (resamples, groups).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Numbers
from crosstally._kernels import margins
from crosstally._kernels.numbering import distinct_rows, recoded


@dataclass
class Layout:
    """Where the cells of each group lie, and which classes they belong to."""

    cell_starts: Codes
    slot_starts: Codes
    slot_class: Codes
    columns: Sequence[Array]  # The slot of each cell, for the truth and then each prediction.
    class_scores: Array | None  # None for classes with no order.

    @classmethod
    def for_one_group(
        cls, columns: Sequence[Array], classes: int, scores: Floats | None
    ) -> "Layout":
        cell_starts, slot_starts = np.array([0, len(columns[0])]), np.array([0, classes])
        return cls(cell_starts, slot_starts, np.arange(classes), columns, scores)

    @classmethod
    def for_groups(
        cls,
        cell_group: Codes,
        groups: int,
        columns: Sequence[Array],
        declared: int,
        scores: Floats | None,
        listed: Sequence[Codes] | None = None,
    ) -> "Layout":
        """Lay out cells that are sorted by group.

        A group has the first `declared` classes and the classes that its cells use. `listed` adds
        further classes to some groups, as an array of groups and an array of classes.
        """
        every_group = np.arange(groups, dtype=np.int32)
        entry_groups = [*[cell_group] * len(columns), np.repeat(every_group, declared)]
        classes = [*columns, np.tile(np.arange(declared, dtype=np.int32), groups)]
        if listed:
            entry_groups, classes = [*entry_groups, listed[0]], [*classes, listed[1]]
        slots, (slot_group, slot_class) = distinct_rows(
            [np.concatenate(parts, dtype=np.int32) for parts in (entry_groups, classes)]
        )
        by_column = slots[: len(columns) * len(cell_group)].reshape(len(columns), -1)
        starts = [_starts(entry_group, groups) for entry_group in (cell_group, slot_group)]
        return cls(starts[0], starts[1], slot_class.astype(np.int32), list(by_column), scores)

    @property
    def groups(self) -> int:
        return len(self.cell_starts) - 1

    @cached_property
    def slot_group(self) -> Array:
        return np.repeat(np.arange(self.groups, dtype=np.int32), np.diff(self.slot_starts))

    @cached_property
    def cell_group(self) -> Array:
        return np.repeat(np.arange(self.groups, dtype=np.int32), np.diff(self.cell_starts))

    @cached_property
    def slot_scores(self) -> Array:
        """Scores minus that of the group's first class, so huge integers keep their differences."""
        assert self.class_scores is not None
        scores = self.class_scores[self.slot_class]
        gaps: Array = scores - scores[self.slot_starts[self.slot_group]]
        return gaps.astype(np.float64)


def _starts(entry_group: Codes, groups: int) -> Array:
    """Where each group's entries begin in a sorted array, and where the last group's end."""
    return np.concatenate([[0], np.bincount(entry_group, minlength=groups).cumsum()])


class ScoreSums(NamedTuple):
    """Sums over a group's rows, of scores less a constant and of d = prediction − truth."""

    truth: Array
    predicted: Array
    truth_squared: Array
    predicted_squared: Array
    product: Array
    difference: Array  # Σ d.
    distance: Array  # Σ |d|.
    adjacent: Array  # The rows with |d| ≤ 1.


@dataclass
class ClassCounts:
    """The true and false positives and negatives of each class against the rest."""

    tp: Array
    fn: Array
    fp: Array
    tn: Array

    @property
    def support(self) -> Array:
        """How much of the truth is of each class."""
        return self.tp + self.fn


class Table(ClassCounts):
    """The confusion matrices of many groups.

    `amounts` has a row for each resample and a column for each cell. `unit` is the amount that
    stands for one row, and `column` says which of the layout's columns is the prediction.
    """

    def __init__(
        self, layout: Layout, amounts: Numbers, column: int = 1, unit: Array | float = 1.0
    ) -> None:
        self.layout, self.unit = layout, unit
        self.amounts = np.ascontiguousarray(amounts, np.float64)
        self.truth, self.predicted = layout.columns[0], layout.columns[column]
        sums = np.zeros((4, len(amounts), len(layout.slot_class)))
        margins.one_against_rest(self.amounts, self.truth, self.predicted, layout.slot_starts, sums)
        self.tp, self.fn, self.fp, self.tn = sums[0], sums[1], sums[2], sums[3]

    @classmethod
    def observed(
        cls, layout: Layout, rows: Integers, weights: Floats | None, column: int = 1
    ) -> "Table":
        """The table of the data as they are, with no resampling."""
        if weights is None:
            return cls(layout, rows[None], column)
        # A power of two scales exactly, and keeps products of huge or tiny weights in range.
        exponent = np.frexp(margins.segment_sums(weights[None], layout.cell_starts)[0])[1]
        scaled = np.ldexp(weights, -exponent[layout.cell_group])
        return cls(layout, scaled[None], column, np.ldexp(1.0, np.minimum(-exponent, 1000)))

    def over_classes(self, per_class: Floats) -> Array:
        """Sum over each group's classes."""
        return margins.segment_sums(per_class, self.layout.slot_starts)

    def over_cells(self, per_cell: Floats) -> Array:
        """Sum over each group's cells."""
        return margins.segment_sums(per_cell, self.layout.cell_starts)

    @cached_property
    def total(self) -> Array:
        return self.over_cells(self.amounts)

    @cached_property
    def moments(self) -> ScoreSums:
        scores, starts = self.layout.slot_scores, self.layout.cell_starts
        sums = np.zeros((margins.SCORE_SUMS, len(self.amounts), self.layout.groups))
        truth, predicted = recoded(scores, self.truth), recoded(scores, self.predicted)
        margins.moments(self.amounts, truth, predicted, starts, sums)
        return ScoreSums(*sums)

    def distances_to(self, margin: Floats) -> Array:
        """For each class i, the sum over the classes j of margin[j] × |score i − score j|."""
        scores = self.layout.slot_scores
        order = np.lexsort((scores, self.layout.slot_group))
        return margins.distance_sums(margin, scores, order, self.layout.slot_starts)


class Margins(ClassCounts):
    """One group of unweighted rows, for the formulas that need no cells."""

    def __init__(self, counts: Floats, low: int) -> None:
        self.tp, self.fn, self.fp, self.tn = counts[0], counts[1], counts[2], counts[3]
        self._label_offsets = counts[4, 0]  # Each class's label minus `low`.
        self._low = low

    @property
    def labels(self) -> list[int]:
        return [self._low + offset for offset in self._label_offsets.astype(np.int64).tolist()]

    @property
    def total(self) -> Floats:
        return self.over_classes(self.tp + self.fn)

    def over_classes(self, per_class: Floats) -> Floats:
        return margins.segment_sums(per_class, np.array([0, per_class.shape[1]]))
