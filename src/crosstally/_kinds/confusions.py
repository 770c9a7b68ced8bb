"""The confusion matrices of one subject, one for each group."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from crosstally._encoding.classes import Classes, LabelSet
from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import Mark
from crosstally._errors import shown
from crosstally._formulas import uncertainty
from crosstally._formulas.table import Layout, Table
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array, Codes, Floats, Integers, Mask
from crosstally._kinds.extra_row import with_class_row, with_spread_row
from crosstally._kinds.powered import NO_SCORE, Subgroups
from crosstally._results.influence import Bounds
from crosstally._results.prepared import Figure, Prepared, Reason
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys, Subject
from crosstally._tallies.powers import Powers

_AXES = ("truth", "predicted", "baseline")


@dataclass(frozen=True)
class ClassScale:
    """The classes of a whole run. Marks for invalid cells follow the real ones."""

    labels: Array
    scores: Floats | None
    real: int
    declared: int

    @classmethod
    def of_columns(
        cls, columns: Sequence[Coded], label_set: LabelSet
    ) -> tuple["ClassScale", Iterator[Codes]]:
        """The classes of these columns, and each column as positions among them."""
        labels, ranks, scores = label_set.arrange(columns)
        real = len(labels) - sum(isinstance(label, Mark) for label in labels[-2:])
        return cls(_as_written(labels), scores, real, len(label_set.listed)), iter(ranks)

    @classmethod
    def of_cells(
        cls, cells: Mapping[Subject, Counts], label_set: LabelSet
    ) -> tuple["ClassScale", dict[Subject, Counts]]:
        """The same for every axis of these cells."""
        columns = [key for own in cells.values() for key in own.keys.axes.values()]
        (scale, ranks), ranked = cls.of_columns(columns, label_set), {}
        for subject, own in cells.items():
            axes = {name: Coded(next(ranks)) for name in own.keys.axes}
            ranked[subject] = own.with_keys(own.keys._replace(axes=axes))
        return scale, ranked

    def is_left_out(self, ranks: Codes) -> Mask:
        marks = enumerate(self.labels[self.real :], self.real)
        return np.isin(ranks, [at for at, mark in marks if mark is Mark.LEFT_OUT])

    def scores_of(self, ranks: Codes) -> Floats:
        """From the first class, so that huge integers keep their differences. A mark has NaN."""
        assert self.scores is not None
        return np.asarray(self.scores - self.scores[:1], np.float64)[ranks]


@dataclass(frozen=True, kw_only=True)
class Confusions(Prepared):
    """The axes are positions in `scale`."""

    cells: Counts
    by_unit: Counts | None = None
    scale: ClassScale
    listed: Counts | None = None  # The classes that each group has even if no row of it does.

    @classmethod
    def from_axes(cls, subject: Subject, cells: Counts, *axes: str, **own: Any) -> Self:
        """From the truth and these predictions, on the rows in which all are valid."""
        columns = [cells.keys.axes[axis] for axis in ("truth", *axes)]
        keys = cells.keys._replace(axes=dict(zip(_AXES, columns, strict=False)))
        is_left_out = np.any([own["scale"].is_left_out(x.codes) for x in columns], axis=0)
        return cls.from_cells(subject, cells.with_keys(keys).where(~is_left_out), **own)

    @classmethod
    def for_one_group(cls, counts: Counts, classes: Classes) -> "Confusions":
        keys = counts.keys.with_columns(list(map(Coded, classes.ranks)))
        cells = counts.with_keys(keys.with_group(np.zeros(len(counts), np.int32)))
        scale = ClassScale(classes.labels, classes.scores, len(classes.labels), len(classes.labels))
        return cls.from_cells(Subject(""), cells, 1, 0, scale=scale)

    @property
    def label_codes(self) -> list[Codes]:
        """The truth, the prediction, and the baseline's if there is one."""
        return [key.codes for key in self.cells.keys.axes.values()]

    @cached_property
    def layout(self) -> Layout:
        group, scale = self.cells.keys.group, self.scale
        listed = [key.codes for key in self.listed.keys.columns] if self.listed else None
        columns = self.label_codes
        return Layout.for_groups(group, self.groups, columns, scale.declared, scale.scores, listed)

    def within(self, parents: Codes) -> Prepared | None:
        if self.subject.versus or self.scale.scores is None:
            return None
        cells = self.cells if self.by_unit is None else self.by_unit
        scores = [self.scale.scores_of(key.codes) for key in cells.keys.axes.values()]
        powers = Powers.from_rows(
            cells.keys._replace(axes={}), scores, cells.weights, has_products=True, times=cells.rows
        )
        found = Subgroups.of(self, powers.where(powers.rows > 0), parents)
        unscored = np.isin(parents, parents[cells.keys.group[np.isnan(scores[1])]])
        return replace(found, unscored=Counts.count(Keys((Coded(np.flatnonzero(unscored)),))))

    def _changed(self, change: Callable[[Any], Any], **fields: Any) -> Self:
        return super()._changed(change, listed=self.listed and change(self.listed), **fields)

    @cached_property
    def sides(self) -> list[Table]:
        cells, columns = self.cells, range(1, len(self.layout.columns))
        return [Table.observed(self.layout, cells.rows, cells.weights, at) for at in columns]

    def value(self, figure: Figure) -> Floats:
        if not (figure.metric.is_paired and len(self.sides) > 1):
            return super().value(figure)
        is_testable = self.by_unit is None and self.cells.weights is None
        return np.where(
            is_testable & (self.n > 0), figure.metric.formula(*self.wins_and_losses), np.nan
        )

    def entries(self, figure: Figure) -> tuple[Codes, Codes | None]:
        if figure.per_class:
            return self.layout.slot_group, self.layout.slot_class
        return self.every_group, None

    def support(self) -> Integers:
        return count_by(self.layout.columns[0], len(self.layout.slot_class), self.cells.rows)

    def reasons(self, figure: Figure) -> Iterator[Reason]:
        if figure.metric.needs_order:
            has_wrong = self.rows_where(np.max(self.label_codes[1:], axis=0) >= self.scale.real) > 0
            yield has_wrong, lambda _: NO_SCORE
        if figure.metric.per_class and not figure.per_class:
            yield np.ones(self.groups, np.bool_), functools.partial(self._notes_on_classes, figure)

    def closed_form(
        self, figure: Figure, value: Floats, level: float, is_robust: bool
    ) -> Bounds | None:
        metric, table = figure.metric, self.sides[0]
        if self.by_unit is not None:
            return None
        if self.subject.versus:
            if not (is_robust and metric.is_agreement):
                return None
            return Bounds(
                *uncertainty.paired_shares(*self.wins_and_losses, self.n, level), "exact_paired"
            )
        if metric.share and figure.per_class == metric.per_class:
            hits, trials = metric.share(table)
            return Bounds(
                *uncertainty.clopper_pearson(hits[0], trials[0], level), "clopper_pearson"
            )
        if metric.standard_error and not is_robust:
            ends = uncertainty.around_kappa(value, metric.standard_error(table)[0], level)
            return Bounds(*ends, "fleiss_cohen_everitt")
        return None

    def resampled(self, amounts: Floats) -> list[Table]:
        return [Table(self.layout, amounts, at) for at in range(1, len(self.layout.columns))]

    def with_extra_row(self, weight: Floats, per_class: bool) -> Sequence[Any]:
        return (with_class_row if per_class else with_spread_row)(self.sides, weight)

    @property
    def width(self) -> int:
        return max(len(self.cells), len(self.layout.slot_class))

    def scarce(self) -> dict[str, Integers]:
        # With the truth, or for a difference with the baseline.
        amounts = {"disagreements": self.rows_where(self.label_codes[-2] != self.label_codes[-1])}
        return amounts if self.by_unit is None else amounts | {"units": self.units_in_group}

    @cached_property
    def wins_and_losses(self) -> tuple[Integers, Integers]:
        """The rows that only the subject got right, and those that only the baseline did."""
        truth, own, baseline = self.label_codes
        is_right, is_baseline_right = own == truth, baseline == truth
        return self.rows_where(is_right > is_baseline_right), self.rows_where(
            is_right < is_baseline_right
        )

    def _notes_on_classes(self, figure: Figure, groups: Mask) -> Array:
        """For each of these groups, a note that names the class that leaves its mean undefined."""
        table, layout = self.sides[0], self.layout
        per_class = self.value(figure._replace(per_class=True))
        members = np.isnan(per_class) & (table.tp[0] + table.fn[0] > 0)
        culprit = np.zeros(self.groups, np.int64)
        culprit[layout.slot_group[members][::-1]] = layout.slot_class[members][::-1]
        classes, which = np.unique(culprit[groups], return_inverse=True)
        notes = [
            f"undefined, as it is for class {shown(label)}: {figure.metric.undefined_when}"
            for label in self.scale.labels[classes].tolist()
        ]
        return np.array(notes, object)[which]


def _as_written(labels: Array) -> Array:
    """Among text, true and false are words like any other."""
    if labels.dtype.kind != "O" or not any(isinstance(label, str) for label in labels):
        return labels
    return np.array([str(x).lower() if isinstance(x, bool) else x for x in labels], object)
