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
from crosstally._kinds.scales import ScaleEnds
from crosstally._kinds.study import Study
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.power_sums import PowerSums


@dataclass(frozen=True, kw_only=True)
class Continuous(Study):
    """Scoring of numbers, from sums of powers of the truth and the predictions."""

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
        return cls.with_rules(given, replace(given.rules, unavailable_flags=(WRONG,)))

    def options(self) -> dict[str, Any]:
        return super().options() | {"continuous": True}

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        ends = self.scale.ends_for(rows, self.rules) if self.scale else None
        truth = self._rating(self.truth, rows, self.rules, ends)
        lacks_truth = np.isnan(truth)
        scores: dict[str, Floats] = {}  # By column. NaN marks an invalid cell.
        for name in self.predictions:
            scores[name] = read_numbers(rows.batch, name, self.rules, rows.notes)
            if ends:
                scores[name] = ends.clip_predictions(name, scores[name], ~lacks_truth)
        for name in self.second_raters:
            scores[name] = self._rating(name, rows, self.rules.for_ratings, ends)
            is_blank = self.rules.blanks(rows.batch.columns[name])
            rows.account.columns.blank[name] = int(is_blank.sum())
        for name, column in scores.items():
            is_invalid = lacks_truth | np.isnan(column)
            rows.record(name, rows.keys, None, is_invalid, is_wrong=np.zeros(0, np.bool_))

        cells: dict[Subject, Cells] = {}
        for subject in self.subjects_and_pairs():
            names = [name for name in (subject.name, subject.versus) if name]
            columns = [truth, *(scores[name] for name in names)]
            precision = max(precision_of(rows.batch.columns[name]) for name in (self.truth, *names))
            cells[subject] = PowerSums.from_rows(
                rows.keys,
                columns,
                rows.weights,
                has_products=rows.has_intervals,
                precision=precision,
            )
        if self.second_raters:
            ratings = [truth, *(scores[name] for name in self.second_raters)]
            for name in self.subjects:
                cells[Subject(name, part=SECOND)] = PrmseStats.cells_of(
                    rows.keys, ratings, scores[name], rows.weights, has_products=rows.has_intervals
                )
        return cells

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        return {name: notes.clipped[name] for name in self.predictions} if self.scale else None

    def statistics(self, cells: Mapping[Subject, PowerSums], context: Context) -> Scored:
        statistics = [
            (PrmseStats if subject.part == SECOND else ContinuousStats).from_cells(
                subject, power_sums, context.groups.count, context.units
            )
            for subject, power_sums in cells.items()
        ]
        return Scored(statistics, DEFAULT_METRICS)

    def _rating(self, name: str, rows: Rows, rules: CellRules, ends: ScaleEnds | None) -> Floats:
        """Read a human rater's scores, with NaN for those that are invalid or off the scale."""
        scores = read_numbers(rows.batch, name, rules, rows.notes)
        return ends.check_ratings(name, scores) if ends else scores
