"""What binary and multiclass probabilities share: reading scores, and tallying ranks and losses."""

import functools
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Mask
from crosstally._encoding.cells import precision_of
from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import Label, Mark, NotALabel
from crosstally._encoding.notes import CellNotes
from crosstally._errors import InputError, shown
from crosstally._kernels.chances import RowLosses, row_losses
from crosstally._kinds.bad_cells import LabelColumn, refusal
from crosstally._kinds.curve_table import curve_table
from crosstally._kinds.given import Given
from crosstally._kinds.kind import Context, Kind, Rows, Scored
from crosstally._kinds.loss_stats import LossStats, loss_cells
from crosstally._kinds.number_cells import read_numbers
from crosstally._kinds.ranking_stats import RankingStats
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.scores import Scores

_LOSSES = "losses"  # The part of a subject that holds its log loss, Brier and calibration sums.
_MOST_NEGATIVE_LABELS = 1000
_OR_WRONG = ", or wrong to count them as certain and wrong"


class _Predictions(NamedTuple):
    """A subject's rows in one batch."""

    is_valid: Mask
    scores: Floats  # Of shape (rows, columns).
    losses: RowLosses


@dataclass(frozen=True, kw_only=True)
class ProbabilityKind(Kind):
    """Base class of the kinds that score probabilities.

    Each subject is tallied twice: as distinct scores for ranking metrics such as AUC, and as sums
    of losses for the others.
    """

    truth: str
    digits: int | None  # Scores are rounded to this many decimals before they are ranked.

    def class_of(self, label: Label) -> int:
        """Return the class index of a true label, or -1 to leave its rows out."""
        raise NotImplementedError

    def tally_columns(
        self, rows: Rows, columns: Mapping[str, Sequence[str]]
    ) -> dict[Subject, Cells]:
        """Tally a batch. `columns` names the score columns of each subject and of the baseline."""
        truth = self._true_classes(rows)
        predictions = {
            name: self._read_predictions(rows, name, score_columns, truth)
            for name, score_columns in columns.items()
        }
        cells: dict[Subject, Cells] = {}
        for subject in self.subjects_and_pairs():
            is_valid, scores, losses = predictions[subject.name]
            baseline_losses = None
            if subject.versus:
                baseline = predictions[subject.versus]
                is_valid = is_valid & baseline.is_valid
                scores = np.hstack([scores, baseline.scores])
                baseline_losses = baseline.losses
            kept: Any = slice(None) if is_valid.all() else is_valid  # A slice avoids copies.
            weights = None if rows.weights is None else rows.weights[kept]
            cells[subject] = Scores.from_rows(
                rows.keys.take(kept), truth[kept], scores[kept], weights
            )
            cells[subject._replace(part=_LOSSES)] = loss_cells(
                rows.keys, rows.weights, is_valid, losses, baseline_losses
            )
        return cells

    def clipped(self, notes: CellNotes) -> dict[str, int]:
        """Count clipped rows. Scores that are not probabilities are only ranked, never clipped."""
        return {
            name: 0 if notes.improper[name] else notes.clipped[name] for name in self.predictions
        }

    def scored(
        self, cells: Mapping[Subject, Any], context: Context, labels: Array, fault: str
    ) -> Scored:
        """Build the statistics. `fault` says what is wrong with a row that has no probabilities."""
        groups, units = context.groups.count, context.units
        statistics: list[RankingStats | LossStats] = []
        for subject, subject_cells in cells.items():
            if subject.part == _LOSSES:
                error = _why_not_probabilities(subject, context.notes, fault)
                statistics.append(
                    LossStats.from_cells(subject, subject_cells, groups, units, error=error)
                )
            else:
                statistics.append(
                    RankingStats.from_cells(
                        subject,
                        subject_cells,
                        groups,
                        units,
                        labels=labels,
                        digits=self.digits,
                        threads=context.threads,
                    )
                )
        curves = curve_table([stats.lines for stats in statistics if not stats.subject.versus])
        return Scored(statistics, list(self.metrics), labels=labels, tables=[curves])

    def _true_classes(self, rows: Rows) -> Codes:
        """Return each row's class index, with -1 where the truth is invalid."""

        def read_class(value: Any) -> int:
            label = self.rules.read(value, is_prediction=False)
            return -1 if isinstance(label, Mark) else self.class_of(label)

        cells = self.rules.encode(rows.batch.columns[self.truth], is_prediction=False).compact()
        try:
            classes = list(map(read_class, cells.listed()))  # One for each distinct value.
        except NotALabel:
            raise refusal(rows.batch, [LabelColumn(self.truth, cells, read_class)]) from None
        distinct = Coded(np.arange(len(classes)), cells.values)
        labels = self.rules.parse(distinct, is_prediction=False, notes=rows.notes).tolist()
        rows.notes.truths = {
            label for label, index in zip(labels, classes, strict=True) if index >= 0
        }
        if classes.count(0) > _MOST_NEGATIVE_LABELS:
            raise InputError(
                f"Column {shown(self.truth)} has over {_MOST_NEGATIVE_LABELS:,} negative labels. "
                "Is it an id?"
            )
        dtype: type[np.integer[Any]] = np.int8 if max(classes, default=0) < 127 else np.int32
        return np.array(classes, dtype).take(cells.codes)

    def _read_predictions(
        self, rows: Rows, name: str, columns: Sequence[str], truth: Codes
    ) -> _Predictions:
        """Read one subject's score columns, compute each row's losses, and account for the rows."""
        # A map such as 1=0,2=1 is meant for the labels, and must not turn a probability of 1.
        text_map = tuple((old, new) for old, new in self.rules.map if isinstance(old, str))
        rules = replace(self.rules, map=text_map, as_text=False)
        score_columns = [
            read_numbers(rows.batch, column, rules, rows.notes, _OR_WRONG).astype(
                np.float64, copy=False
            )
            for column in columns
        ]
        scores: Floats = np.stack(score_columns, axis=1)
        has_truth = truth >= 0
        lacks_score = functools.reduce(np.logical_or, map(np.isnan, score_columns))
        is_complete = has_truth & ~lacks_score
        is_wrong = has_truth & lacks_score & (self.rules.invalid == "wrong")
        is_valid = is_complete | is_wrong
        rows.record(name, rows.keys, None, ~is_valid, is_wrong)

        if is_wrong.any():
            scores[is_wrong] = _worst_scores(truth[is_wrong], len(columns))
        precision = max(precision_of(rows.batch.columns[column]) for column in columns)
        losses = row_losses(truth, scores, is_complete, precision)
        rows.notes.improper[name] = losses.improper
        rows.notes.clipped[name] = losses.clipped

        if is_wrong.any() and len(columns) > 1:
            # For ranking, such a row comes last in its true class and first in every other.
            is_true_class = truth[is_wrong, None] == np.arange(len(columns))
            scores[is_wrong] = np.where(is_true_class, -np.inf, np.inf)
        if self.digits is not None:
            scores = _round_scores(scores, self.digits, is_single=precision > 0)
        return _Predictions(is_valid, scores, losses)


def _why_not_probabilities(subject: Subject, notes: CellNotes, fault: str) -> str | None:
    """Return the reason why a subject or a pair has no losses, if there is one."""
    for name in (subject.name, subject.versus):
        if name and (rows := notes.improper[name]):
            return (
                f"{shown(name)} holds scores, not probabilities: in {rows:,} of its rows, {fault}"
            )
    return None


def checked_digits(given: Given) -> int | None:
    digits = given.options.digits
    if digits is not None and not (isinstance(digits, numbers.Integral) and 0 <= int(digits) <= 15):
        raise InputError(f"--digits must be a whole number from 0 to 15, not {shown(digits)}.")
    return None if digits is None else int(digits)


def _round_scores(scores: Floats, digits: int, *, is_single: bool) -> Floats:
    """Round to --digits. `is_single` says that the scores were stored as float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        if is_single:  # A float32 0.35 is a tie, although it is stored as 0.34999999.
            ties = (np.floor(scores * 10.0**digits) + 0.5) / 10.0**digits
            is_tie = ties.astype(np.float32) == scores
            is_tie &= scores.round(digits).astype(np.float32) != scores
            scores = np.where(is_tie, ties, scores)
        return np.where(abs(scores) < 1e15, scores.round(digits), scores)


def _worst_scores(truth: Codes, columns: int) -> Floats:
    """Scores that are certain of a class other than the true one."""
    classes = np.arange(columns) if columns > 1 else np.ones(1)
    other = (truth.astype(np.int64) + 1) % max(columns, 2)
    return np.where(other[:, None] == classes, np.inf, -np.inf)
