"""Continuous scores against the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from crosstally._arrays import Floats
from crosstally._encoding.cells import precision_of
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import WRONG, CellRules
from crosstally._errors import InputError
from crosstally._formulas.continuous import DEFAULT_METRICS, METRICS
from crosstally._formulas.metric import Metric
from crosstally._kinds.continuous_stats import ContinuousStats, PrmseStats
from crosstally._kinds.given import Given
from crosstally._kinds.kind import SECOND, Context, Rows, Scored
from crosstally._kinds.number_cells import read_numbers
from crosstally._kinds.scales import Ends
from crosstally._kinds.study import Study
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.power_sums import PowerSums


@dataclass(frozen=True, kw_only=True)
class Continuous(Study):
    name: ClassVar[str] = "continuous"
    keywords: ClassVar[tuple[str, ...]] = ("continuous", "predicted", "truth", "scale", "second")
    metrics: ClassVar[Mapping[str, Metric]] = METRICS

    @classmethod
    def from_options(cls, given: Given) -> "Continuous":
        if given.rules.invalid == "wrong":
            raise InputError(
                "--invalid wrong cannot go with --continuous, since no number is simply wrong. "
                "Choose --invalid drop, or give such cells a score with --map."
            )
        return cls.with_rules(given, replace(given.rules, lacks=(WRONG,)))

    def options(self) -> dict[str, Any]:
        return super().options() | {"continuous": True}

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        ends = self.scale.of(rows, self.rules) if self.scale else None
        truth = self._rating(self.truth, rows, self.rules, ends)
        lacks_truth, scores = np.isnan(truth), {}
        for name in self.predictions:
            own = read_numbers(rows.batch, name, self.rules, rows.notes)
            scores[name] = ends.trimmed(name, own, ~lacks_truth) if ends else own
        for name in self.second_raters:
            scores[name] = self._rating(name, rows, self.rules.for_ratings, ends)
            rows.account.columns.blank[name] = int(
                self.rules.blanks(rows.batch.columns[name]).sum()
            )
        for name, own in scores.items():
            rows.record(name, rows.keys, None, lacks_truth | np.isnan(own), np.zeros(0, np.bool_))
        cells: dict[Subject, Cells] = {}
        for subject in self.subjects_and_pairs():
            names = [name for name in subject[:2] if name]
            columns = [truth, *(scores[name] for name in names)]
            precision = max(precision_of(rows.batch.columns[name]) for name in (self.truth, *names))
            cells[subject] = PowerSums.from_rows(
                rows.keys,
                columns,
                rows.weights,
                has_products=rows.has_intervals,
                precision=precision,
            )
        ratings = [truth, *(scores[name] for name in self.second_raters)]
        for name in self.subjects if self.second_raters else ():
            cells[Subject(name, part=SECOND)] = PrmseStats.cells_of(
                rows.keys, ratings, scores[name], rows.weights, has_products=rows.has_intervals
            )
        return cells

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        return {name: notes.clipped[name] for name in self.predictions} if self.scale else None

    def statistics(self, cells: Mapping[Subject, PowerSums], context: Context) -> Scored:
        subjects = [
            (PrmseStats if subject.part else ContinuousStats).from_cells(
                subject, own, context.groups.count, context.units
            )
            for subject, own in cells.items()
        ]
        return Scored(subjects, DEFAULT_METRICS)

    def _rating(self, name: str, rows: Rows, rules: CellRules, ends: Ends | None) -> Floats:
        scores = read_numbers(rows.batch, name, rules, rows.notes)
        return ends.checked(name, scores) if ends else scores
