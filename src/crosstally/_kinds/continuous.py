"""Continuous scores against the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from crosstally._encoding.cells import precision_of
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import WRONG, CellRules
from crosstally._errors import InputError
from crosstally._formulas.continuous import DEFAULT_METRICS, METRICS
from crosstally._formulas.metric import Metric
from crosstally._kernels.jit import Floats, Mask
from crosstally._kinds.kind import (
    SECOND,
    Extent,
    Given,
    Rows,
    Scored,
    predictions_of,
    subjects_of,
)
from crosstally._kinds.number_cells import read_numbers
from crosstally._kinds.powered import Powered, TrueScores
from crosstally._kinds.scales import Ends, ScoreScale
from crosstally._kinds.study import study_columns, study_fields, study_options
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.powers import Powers


@dataclass(frozen=True)
class Continuous:
    name: ClassVar[str] = "continuous"
    keywords: ClassVar[tuple[str, ...]] = ("continuous", "predicted", "truth", "scale", "second")
    metrics: ClassVar[Mapping[str, Metric]] = METRICS
    intervals: ClassVar[tuple[str, ...]] = ("robust",)
    keys = ()

    subjects: tuple[str, ...]
    baseline: str | None
    rules: CellRules
    truth: str
    scale: ScoreScale | None
    seconds: tuple[str, ...]

    @classmethod
    def from_options(cls, given: Given) -> "Continuous":
        if given.rules.invalid == "wrong":
            raise InputError(
                "--invalid wrong cannot go with --continuous, since no number is simply wrong. "
                "Choose --invalid drop, or give such cells a score with --map."
            )
        return cls(rules=replace(given.rules, lacks=(WRONG,)), **study_fields(given))

    @property
    def columns(self) -> tuple[str, ...]:
        return study_columns(self, self.scale)

    def options(self) -> dict[str, Any]:
        return study_options(self, self.scale) | {"continuous": True}

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        ends = self.scale.of(rows, self.rules) if self.scale else None
        truth = self._rating(self.truth, rows, self.rules, ends)
        lacks_truth, scores = np.isnan(truth), {}
        for name in predictions_of(self):
            own = read_numbers(rows.batch, name, self.rules, rows.notes)
            scores[name] = ends.trimmed(name, own, ~lacks_truth) if ends else own
        for name in self.seconds:
            scores[name] = self._rating(name, rows, self.rules.for_ratings, ends)
            rows.notes.blank[name] = int(self.rules.blanks(rows.batch.columns[name]).sum())
        for name, own in scores.items():
            rows.record(name, rows.keys, None, lacks_truth | np.isnan(own), np.zeros(0, np.bool_))
        cells: dict[Subject, Cells] = {}
        for subject in subjects_of(self):
            names = [name for name in subject[:2] if name]
            columns = [truth, *(scores[name] for name in names)]
            precision = max(precision_of(rows.batch.columns[name]) for name in (self.truth, *names))
            cells[subject] = Powers.from_rows(
                rows.keys,
                columns,
                rows.weights,
                has_products=rows.has_intervals,
                precision=precision,
            )
        ratings = [truth, *(scores[name] for name in self.seconds)]
        for name in self.subjects if self.seconds else ():
            cells[Subject(name, part=SECOND)] = TrueScores.cells_of(
                rows.keys, ratings, scores[name], rows.weights, has_products=rows.has_intervals
            )
        return cells

    def is_valid(self, cells: Powers) -> Mask:
        return cells.rows > 0

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        return {name: notes.clipped[name] for name in predictions_of(self)} if self.scale else None

    def prepare(self, cells: Mapping[Subject, Powers], extent: Extent) -> Scored:
        subjects = [
            (TrueScores if subject.part else Powered).from_cells(
                subject, own, extent.groups, extent.units
            )
            for subject, own in cells.items()
        ]
        return Scored(subjects, DEFAULT_METRICS)

    def _rating(self, name: str, rows: Rows, rules: CellRules, ends: Ends | None) -> Floats:
        scores = read_numbers(rows.batch, name, rules, rows.notes)
        return ends.checked(name, scores) if ends else scores
