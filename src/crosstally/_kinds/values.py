"""A column of values, such as each question's score."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar

import numpy as np

from crosstally._encoding.notes import CellNotes, Span
from crosstally._encoding.rules import WRONG, CellRules
from crosstally._formulas import uncertainty
from crosstally._formulas.metric import Metric
from crosstally._formulas.values import DEFAULT_METRICS, METRICS, Sample
from crosstally._kernels.jit import Floats, Mask
from crosstally._kinds.kind import Extent, Given, Rows, Scored, predictions_of, subjects_of
from crosstally._kinds.number_cells import note_span, read_numbers
from crosstally._results.influence import Bounds, Influence, Scale
from crosstally._results.prepared import Figure, Prepared
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.moments import Moments

_OR_WRONG = ", or wrong to score them 0"


@dataclass(frozen=True)
class Values:
    name: ClassVar[str] = "values"
    keywords: ClassVar[tuple[str, ...]] = ("value",)
    metrics: ClassVar[Mapping[str, Metric]] = METRICS
    intervals: ClassVar[tuple[str, ...]] = ("robust",)
    seconds = keys = ()

    subjects: tuple[str, ...]
    baseline: str | None
    rules: CellRules
    truth: None = None

    @classmethod
    def from_options(cls, given: Given) -> "Values":
        return cls(given.names("value"), given.optional_name("baseline"), given.rules)

    @property
    def columns(self) -> tuple[str, ...]:
        return predictions_of(self)

    def options(self) -> dict[str, Any]:
        return {"value": list(self.subjects)}

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        columns = {name: self._read(name, rows) for name in predictions_of(self)}
        cells: dict[Subject, Cells] = {}
        for subject in subjects_of(self):
            # The differences themselves, since their variance would cancel in a covariance.
            own, versus = columns[subject.name], subject.versus
            values = own - columns[versus] if versus else own
            cells[subject] = Moments.from_rows(rows.keys, [values], rows.weights)
        return cells

    def is_valid(self, cells: Moments) -> Mask:
        return cells.rows > 0

    def clipped(self, notes: CellNotes) -> None:
        return None

    def prepare(self, cells: Mapping[Subject, Moments], extent: Extent) -> Scored:
        groups, units, notes, *_ = extent
        subjects = [
            Samples.from_cells(subject, own, groups, units, scale=scale_of(subject, notes))
            for subject, own in cells.items()
        ]
        return Scored(subjects, DEFAULT_METRICS)

    def _read(self, name: str, rows: Rows) -> Floats:
        advice = "" if WRONG in self.rules.lacks else _OR_WRONG
        values = read_numbers(rows.batch, name, self.rules, rows.notes, advice)
        is_bad, is_scored = np.isnan(values), self.rules.invalid == "wrong"
        rows.record(name, rows.keys, None, is_bad & (not is_scored), is_bad & is_scored)
        if is_scored:
            values = np.where(is_bad, 0.0, values)
        note_span(name, values, rows.notes)
        return values.astype(np.float64, copy=False)


def scale_of(subject: Subject, notes: CellNotes) -> Scale:
    """Whole columns decide this, so that every group has the same method."""
    spans = [notes.spans[name] for name in subject[:2] if name in notes.spans]
    low, high, has_fractions = reduce(Span.widened, spans) if spans else Span(0, 0, False)
    is_share = low >= 0 and high <= 1
    low, high = (0, 1) if is_share else (low, high)
    if subject.versus:
        low, high = low - high, high - low
    return Scale(low, high, is_share, is_share and not has_fractions)


@dataclass(frozen=True, kw_only=True)
class Samples(Prepared):
    """A subject's values, or its differences from the baseline's."""

    cells: Moments
    by_unit: Moments | None = None
    scale: Scale

    @cached_property
    def sides(self) -> list[Sample]:
        variance = np.full(self.groups, np.nan)
        if self.cells.weights is None:
            variance = self._influence.variance
        sums = self._for_groups(self.cells.totals, 0), self._means, self._squares, variance
        return [Sample(*(array[None] for array in sums))]

    def closed_form(
        self, figure: Figure, value: Floats, level: float, is_robust: bool
    ) -> Bounds | None:
        if self.by_unit is not None or not self.scale.is_binary:
            return None
        total = np.rint(value * self.n)
        if not self.subject.versus:
            return Bounds(*uncertainty.clopper_pearson(total, self.n, level), "clopper_pearson")
        differing = np.rint(self._squares + total * value)
        wins, losses = (differing + total) / 2, (differing - total) / 2
        return Bounds(*uncertainty.paired_shares(wins, losses, self.n, level), "exact_paired")

    def influence(self, figure: Figure) -> Influence:
        return self._influence

    @cached_property
    def _influence(self) -> Influence:
        rows, units = self.n.astype(np.float64), self.by_unit
        if units is None:
            return Influence.of_rows(self.scale, rows, self._squares)
        group, unit = units.keys.group, units.keys.unit
        assert unit is not None
        anchor = self._for_groups(self.cells.anchors[:, 0])[group]
        offset = self._for_groups(self.cells.offsets[:, 0])[group]
        residuals = units.rows * ((units.anchors[:, 0] - anchor) + (units.offsets[:, 0] - offset))
        return Influence.of_units(self.scale, rows, group, unit.codes, units.totals, residuals)

    @cached_property
    def _means(self) -> Floats:
        return self._for_groups(self.cells.means[:, 0])

    @cached_property
    def _squares(self) -> Floats:
        return self._for_groups(self.cells.products[:, 0])

    def _for_groups(self, per_cell: Floats, absent: float = np.nan) -> Floats:
        values = np.full(self.groups, absent, np.float64)
        values[self.cells.keys.group] = per_cell
        return values
