"""A log's counts with their groups and classes in order, ready for formulas."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import Mark, other_than
from crosstally._errors import InputError
from crosstally._formulas.table import Layout, Table
from crosstally._jobs.grouping import rank_groups
from crosstally._jobs.rows import Groups
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array
from crosstally._tallies.counts import Counts
from crosstally._tallies.log import LogCounts

_MOST_CLASS_ROWS = 50_000_000


@dataclass(frozen=True)
class Scale:
    """The classes of a whole run. Marks for invalid cells follow the real ones."""

    labels: Array
    scores: Array | None
    real: int
    declared: int


@dataclass(frozen=True)
class Tables:
    """The confusion tables of one subject, one for each group.

    The cells are sorted, and keyed by the positions of the group, the truth and the prediction.
    """

    cells: Counts
    groups: int
    scale: Scale

    @cached_property
    def layout(self) -> Layout:
        group, *labels = (key.codes for key in self.cells.keys)
        return Layout.of_groups(group, self.groups, labels, self.scale.declared, self.scale.scores)

    @cached_property
    def n(self) -> Array:
        return count_by(self.cells.keys[0].codes, self.groups, self.cells.rows)

    @cached_property
    def wrong(self) -> Array:
        """For each group, the rows whose prediction was counted as wrong."""
        group, _, predicted = (key.codes for key in self.cells.keys)
        return count_by(group, self.groups, self.cells.rows * (predicted >= self.scale.real))

    @cached_property
    def every_group(self) -> Array:
        return np.arange(self.groups, dtype=np.int32)

    @cached_property
    def observed(self) -> Table:
        return Table.observed(self.layout, self.cells.rows, self.cells.weights)

    def pooled(self, coarser: Array, groups: int) -> "Tables":
        group, *rest = self.cells.keys
        cells = self.cells.regrouped([Coded(coarser[group.codes]), *rest])
        return replace(self, cells=cells, groups=groups)


@dataclass(frozen=True)
class Ranked:
    groups: Groups
    scale: Scale
    tables: dict[str, Tables]


def rank(tally: LogCounts) -> Ranked:
    plan, counts = tally.plan, list(tally.counts.values())
    groups, positions = rank_groups(plan.by, [cells.keys for cells in counts])
    label_set = plan.rules.label_set.with_orders(tally.orders)
    first_label = len(plan.key_columns)
    for at, cells in enumerate(counts):
        is_valid = other_than(cells.keys[first_label + 1], Mark.LEFT_OUT)
        counts[at], positions[at] = cells.where(is_valid), positions[at][is_valid]
    classes = label_set.arrange([key for cells in counts for key in cells.keys[first_label:]])
    real = len(classes.labels) - sum(isinstance(label, Mark) for label in classes.labels[-2:])
    scale = Scale(_as_written(classes.labels), classes.scores, real, len(label_set.listed))
    if groups.count * scale.declared > _MOST_CLASS_ROWS:
        raise InputError(
            f"{groups.count:,} groups of {scale.declared:,} declared labels are past the limit of "
            f"{_MOST_CLASS_ROWS:,} classes in all. Is a --by column an id?"
        )
    ranks = iter(classes.ranks)
    tables = {}
    for subject, cells, group in zip(plan.predicted, counts, positions, strict=True):
        keys = [Coded(group), *(Coded(next(ranks)) for _ in cells.keys[first_label:])]
        tables[subject] = Tables(cells.regrouped(keys), groups.count, scale)
    return Ranked(groups, scale, tables)


def _as_written(labels: Array) -> Array:
    """Among text, true and false are words like any other."""
    if labels.dtype.kind != "O" or not any(isinstance(label, str) for label in labels):
        return labels
    return np.array([str(x).lower() if isinstance(x, bool) else x for x in labels], object)
