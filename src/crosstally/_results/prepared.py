"""The confusion tables of many groups, ready for formulas."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from crosstally._encoding.classes import Classes
from crosstally._encoding.coded import Coded
from crosstally._formulas.table import Layout, Table
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array
from crosstally._kernels.numbering import distinct_rows
from crosstally._kernels.pool import slices
from crosstally._tallies.counts import Counts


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

    The cells are sorted, and keyed by the positions of the group, the truth and the prediction, and
    of the baseline's prediction if there is a `versus`. `by_unit` has the unit as a last key.
    """

    subject: str
    versus: str | None
    cells: Counts
    groups: int
    scale: Scale
    by_unit: Counts | None = None
    units: int = 0
    first_group: int = 0  # Where these groups start, if they were split from more.

    @classmethod
    def of_one_group(cls, counts: Counts, classes: Classes) -> "Tables":
        keys = [Coded(np.zeros(len(counts), np.int32)), *map(Coded, classes.ranks)]
        scale = Scale(classes.labels, classes.scores, len(classes.labels), len(classes.labels))
        return cls("", None, counts.regrouped(keys), 1, scale)

    @property
    def label_codes(self) -> list[Array]:
        return [key.codes for key in self.cells.keys[1:]]

    @cached_property
    def layout(self) -> Layout:
        group, scale = self.cells.keys[0].codes, self.scale
        return Layout.for_groups(group, self.groups, self.label_codes, scale.declared, scale.scores)

    @cached_property
    def sides(self) -> list[Table]:
        """The subject's table, and then the baseline's."""
        cells, columns = self.cells, range(1, len(self.layout.columns))
        return [Table.observed(self.layout, cells.rows, cells.weights, at) for at in columns]

    def resampled(self, amounts: Array) -> list[Table]:
        return [Table(self.layout, amounts, at) for at in range(1, len(self.layout.columns))]

    def rows_where(self, cells: Array | bool) -> Array:
        return count_by(self.cells.keys[0].codes, self.groups, self.cells.rows * cells)

    @cached_property
    def n(self) -> Array:
        return self.rows_where(True)

    @cached_property
    def wrong(self) -> Array:
        """For each group, the rows with a prediction that was counted as wrong."""
        return self.rows_where(np.max(self.label_codes[1:], axis=0) >= self.scale.real)

    @cached_property
    def disagreements(self) -> Array:
        """With the truth, or for a difference with the baseline."""
        return self.rows_where(self.label_codes[-2] != self.label_codes[-1])

    @cached_property
    def units_in_group(self) -> Array:
        assert self.by_unit is not None
        group, *_, unit = (key.codes for key in self.by_unit.keys)
        return count_by(distinct_rows([group, unit])[1][0], self.groups)

    @cached_property
    def every_group(self) -> Array:
        return np.arange(self.groups, dtype=np.int32)

    def pooled(self, coarser: Array, groups: int) -> "Tables":
        def pool(cells: Counts) -> Counts:
            return cells.regrouped([Coded(coarser[cells.keys[0].codes]), *cells.keys[1:]])

        return self._changed(pool, groups=groups)

    def split(self, size: int) -> Iterator["Tables"]:
        """Runs of at most `size` groups."""

        def within(run: slice, cells: Counts) -> Counts:
            part = slice(*cells.keys[0].codes.searchsorted([run.start, run.stop]))
            group, *rest = (key[part] for key in cells.keys)
            return Counts([Coded(group.codes - run.start), *rest], cells.rows[part])

        for run in slices(self.groups, size):
            groups = run.stop - run.start
            yield self._changed(partial(within, run), groups=groups, first_group=run.start)

    def _changed(self, change: Callable[[Counts], Counts], **fields: Any) -> "Tables":
        by_unit = None if self.by_unit is None else change(self.by_unit)
        return replace(self, cells=change(self.cells), by_unit=by_unit, **fields)
