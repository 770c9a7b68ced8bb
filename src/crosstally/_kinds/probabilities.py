"""Probabilities against labels: a column for the positive class, or one for each class."""

import functools
import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Mask
from crosstally._encoding.cells import precision_of
from crosstally._encoding.coded import Coded, object_array
from crosstally._encoding.labels import Label, Mark, NotALabel
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import CellRules
from crosstally._encoding.spelling import refuse_lookalikes
from crosstally._errors import InputError, listing, refuse_ambiguous, shown
from crosstally._formulas.metric import Metric
from crosstally._formulas.probabilities import CLASS_METRICS, METRICS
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

_LOSSES = "losses"
_MOST_TRUTHS = 1000
_OR_WRONG = ", or wrong to count them as certain and wrong"


class _Column(NamedTuple):
    """A subject's rows in one batch."""

    is_valid: Mask
    scores: Floats
    losses: RowLosses


@dataclass(frozen=True, kw_only=True)
class Probabilities(Kind):
    """Each subject is a column, which holds the probability of the positive class or any score."""

    name: ClassVar[str] = "probabilities"
    keywords: ClassVar[tuple[str, ...]] = (
        "probability",
        "truth",
        "positive",
        "digits",
        "labels",
        "as_text",
    )
    metrics: ClassVar[Mapping[str, Metric]] = METRICS

    truth: str
    digits: int | None
    positive: Label | None

    @classmethod
    def from_options(cls, given: Given) -> "Probabilities":
        options = given.options
        truth = given.name(options.truth, "--truth")
        return cls(
            subjects=given.expanded(options.probability, "--probability", but=[truth]),
            baseline=given.optional_name(options.baseline, "--baseline"),
            rules=given.rules,
            truth=truth,
            digits=_digits(given),
            positive=None
            if options.positive is None
            else given.rules.option_cell(options.positive),
        )

    def options(self) -> dict[str, Any]:
        return {
            "truth": self.truth,
            "probability": list(self.subjects),
            "baseline": self.baseline,
            "positive": self.positive,
            "digits": self.digits,
        }

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        truth = _true_classes(rows, self.truth, self.rules, self._class_of)
        columns = {name: (name,) for name in self.predictions}
        return _tally(self, rows, truth, columns)

    def clipped(self, notes: CellNotes) -> dict[str, int]:
        return _clipped(self, notes)

    def statistics(self, cells: Mapping[Subject, Any], context: Context) -> Scored:
        truths = sorted(context.notes.truths, key=str)
        if self.rules.label_set.refuses_lookalikes:
            refuse_lookalikes([*truths, self.positive])
        if len(truths) > 1 and not any(map(self._class_of, truths)):
            raise InputError(
                f"No truth is the positive class. Name one of {listing(truths)} with --positive."
            )
        if len(truths) > 2 and self.rules.labels is None:
            others = [label for label in truths if not self._class_of(label)]
            refuse_ambiguous(
                f"Column {shown(self.truth)} has more than two labels, and {listing(others)} would "
                "all count as negative. If that is meant, declare the labels with --labels. If one "
                f"means that there is no truth, list it in --missing and {self.rules.way_to_skip}."
            )
        return _prepare(self, cells, context, np.empty(0, object), "a value lies outside 0 to 1")

    def _class_of(self, label: Label) -> int:
        if self.positive is not None:
            return int(label == self.positive)
        if label not in (1, 0, -1, "1", "0", "-1", "true", "false"):
            raise NotALabel(
                "is not 0, 1, true or false. Name the positive class with --positive. If it means "
                "that there is no truth, list it in --missing and choose --invalid drop."
            )
        return int(label in (1, "1", "true"))


@dataclass(frozen=True, kw_only=True)
class ClassProbabilities(Kind):
    """One subject, with a column for each class. A baseline is a second such set of columns."""

    name: ClassVar[str] = "class_probabilities"
    keywords: ClassVar[tuple[str, ...]] = (
        "class_columns",
        "truth",
        "digits",
        "as_text",
        "positive",
    )
    merge_keywords: ClassVar[tuple[str, ...]] = ("positive",)
    metrics: ClassVar[Mapping[str, Metric]] = CLASS_METRICS

    own: tuple[str, ...]  # In the order of their classes.
    baseline_columns: tuple[str, ...]
    truth: str
    digits: int | None

    @classmethod
    def from_options(cls, given: Given) -> "ClassProbabilities":
        truth = given.name(given.options.truth, "--truth")
        own = _in_order(given.expanded(given.options.class_columns, "--class-columns", but=[truth]))
        other = (
            ()
            if given.options.baseline is None
            else _in_order(given.expanded(given.options.baseline, "--baseline"))
        )
        if len(own) < 2:
            raise InputError(
                "--class-columns needs two or more columns. For one, use --probability."
            )
        if other and (other == own or _endings(other) != _endings(own)):
            raise InputError(
                f"--baseline must name other columns for the same classes as {listing(own)}, such "
                f"as 'old_*', but it names {listing(other)}."
            )
        subject, baseline = _stem(own) or "classes", _stem(other)
        if baseline in ("", subject):
            baseline = "baseline"
        return cls(
            subjects=(subject,),
            baseline=baseline if other else None,
            own=own,
            baseline_columns=other,
            rules=replace(given.rules, lacks=("--labels", "--round")),
            truth=truth,
            digits=_digits(given),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.truth, *self.own, *self.baseline_columns

    def options(self) -> dict[str, Any]:
        own = {"class_columns": list(self.own), "baseline": list(self.baseline_columns) or None}
        return {"truth": self.truth, "digits": self.digits} | own

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        truth = _true_classes(rows, self.truth, self.rules, self._class_of)
        columns = dict(zip(self.predictions, (self.own, self.baseline_columns), strict=False))
        return _tally(self, rows, truth, columns)

    def clipped(self, notes: CellNotes) -> dict[str, int]:
        return _clipped(self, notes)

    def statistics(self, cells: Mapping[Subject, Any], context: Context) -> Scored:
        for labels in self._namings:
            if context.notes.truths <= labels.keys():
                fault = "a value lies outside 0 to 1, or their sum is not 1"
                return _prepare(self, cells, context, object_array(list(labels)), fault)
        raise InputError(
            f"No one prefix turns the labels {listing(sorted(context.notes.truths, key=str))} into "
            f"the columns {listing(self.own)}. Translate the stray ones with --map."
        )

    @cached_property
    def _namings(self) -> list[dict[Label, int]]:
        """Each class's position, for each length of prefix that the columns may have."""
        namings = [
            {self.rules.option_cell(name[size:]): at for at, name in enumerate(self.own)}
            for size in range(len(_prefix(self.own)) + 1)
        ]
        return [labels for labels in namings if len(labels) == len(self.own)]

    def _class_of(self, label: Label) -> int:
        for labels in self._namings:
            if label in labels:
                return labels[label]
        if self.rules.invalid != "error":
            return -1
        raise NotALabel(
            f"has no column among {listing(self.own)}. Translate it with --map, or leave such rows "
            "out with --invalid drop."
        )


_Kind = Probabilities | ClassProbabilities


def _digits(given: Given) -> int | None:
    digits = given.options.digits
    if digits is not None and not (isinstance(digits, numbers.Integral) and 0 <= int(digits) <= 15):
        raise InputError(f"--digits must be a whole number from 0 to 15, not {shown(digits)}.")
    return None if digits is None else int(digits)


def _prefix(columns: Sequence[str]) -> str:
    """The longest that leaves something of every name."""
    return os.path.commonprefix([name[:-1] for name in columns])  # noqa: RUF071 (not paths)


def _endings(columns: Sequence[str]) -> list[str]:
    return [name[len(_prefix(columns)) :] for name in columns]


def _in_order(columns: Sequence[str]) -> tuple[str, ...]:
    """By name, with 2 before 10."""
    return tuple(sorted(columns, key=lambda x: re.sub(r"\d+", lambda n: n[0].zfill(20), x)))


def _stem(columns: Sequence[str]) -> str:
    """The prefix as a name, if it is a word of its own."""
    prefix = _prefix(columns)
    if all(ending.isdecimal() for ending in _endings(columns)):
        prefix = prefix.rstrip("0123456789") + "_"
    found = re.match(r"(.*[^\W_])[\W_]", prefix)
    return found[1] if found else ""


def _true_classes(
    rows: Rows, name: str, rules: CellRules, class_of: Callable[[Label], int]
) -> Codes:
    """For each row, with −1 where it is invalid."""

    def read(value: Any) -> int:
        label = rules.read(value, False)
        return -1 if isinstance(label, Mark) else class_of(label)

    cells = rules.encode(rows.batch.columns[name], False).compact()
    try:
        classes = list(map(read, cells.listed()))
    except NotALabel:
        raise refusal(rows.batch, [LabelColumn(name, cells, read)]) from None
    labels = rules.parse(Coded(np.arange(len(classes)), cells.values), False, rows.notes).tolist()
    rows.notes.truths = {label for label, own in zip(labels, classes, strict=True) if own >= 0}
    if sum(not own for own in classes) > _MOST_TRUTHS:
        raise InputError(
            f"Column {shown(name)} has over {_MOST_TRUTHS:,} negative labels. Is it an id?"
        )
    return np.array(classes, np.int8 if max(classes, default=0) < 127 else np.int32).take(
        cells.codes
    )


def _tally(
    kind: _Kind, rows: Rows, truth: Codes, columns: Mapping[str, Sequence[str]]
) -> dict[Subject, Cells]:
    read = {name: _read(kind, rows, name, own, truth) for name, own in columns.items()}
    cells: dict[Subject, Cells] = {}
    for name, versus, _ in kind.subjects_and_pairs():
        (is_valid, scores, losses), other = read[name], read[versus] if versus else None
        if other:
            is_valid, scores = is_valid & other.is_valid, np.hstack([scores, other.scores])
        kept: Any = slice(None) if is_valid.all() else is_valid
        weights = None if rows.weights is None else rows.weights[kept]
        cells[Subject(name, versus)] = Scores.from_rows(
            rows.keys.take(kept), truth[kept], scores[kept], weights
        )
        cells[Subject(name, versus, _LOSSES)] = loss_cells(
            rows.keys, rows.weights, is_valid, losses, other.losses if other else None
        )
    return cells


def _read(kind: _Kind, rows: Rows, name: str, columns: Sequence[str], truth: Codes) -> _Column:
    # A map such as 1=0,2=1 is meant for the labels, and must not turn a probability of 1.
    words = tuple(pair for pair in kind.rules.map if isinstance(pair[0], str))
    rules = replace(kind.rules, map=words, as_text=False)
    read = functools.partial(
        read_numbers, rows.batch, rules=rules, notes=rows.notes, other_way=_OR_WRONG
    )
    each = [read(column).astype(np.float64, copy=False) for column in columns]
    scores = np.stack(each, axis=1)
    is_bad, has_truth = functools.reduce(np.logical_or, map(np.isnan, each)), truth >= 0
    is_wrong = is_bad & has_truth & (kind.rules.invalid == "wrong")
    is_valid = has_truth & ~is_bad
    rows.record(name, rows.keys, None, ~(is_valid | is_wrong), is_wrong)
    if is_wrong.any():
        scores[is_wrong] = _worst(truth[is_wrong], len(columns))
    precision = max(precision_of(rows.batch.columns[column]) for column in columns)
    losses = row_losses(truth, scores, is_valid, precision)
    rows.notes.improper[name], rows.notes.clipped[name] = losses.improper, losses.clipped
    if is_wrong.any() and len(columns) > 1:  # It ranks above every row of each wrong class.
        scores[is_wrong] = np.where(truth[is_wrong, None] == range(len(columns)), -np.inf, np.inf)
    if kind.digits is not None:
        scores = _rounded(scores, kind.digits, is_single=precision > 0)
    return _Column(is_valid | is_wrong, scores, losses)


def _rounded(scores: Floats, digits: int, *, is_single: bool) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        if is_single:  # A float32 0.35 is a tie, although it is stored as 0.34999999.
            ties = (np.floor(scores * 10.0**digits) + 0.5) / 10.0**digits
            is_tie = ties.astype(np.float32) == scores
            is_tie &= scores.round(digits).astype(np.float32) != scores
            scores = np.where(is_tie, ties, scores)
        return np.where(abs(scores) < 1e15, scores.round(digits), scores)


def _worst(truth: Codes, columns: int) -> Floats:
    """Scores that are certain of another class."""
    classes = np.arange(columns) if columns > 1 else np.ones(1)
    other = (truth.astype(np.int64) + 1) % max(columns, 2)
    return np.where(other[:, None] == classes, np.inf, -np.inf)


def _clipped(kind: _Kind, notes: CellNotes) -> dict[str, int]:
    """Scores that are not probabilities are only ranked, and as they stand."""
    return {x: 0 if notes.improper[x] else notes.clipped[x] for x in kind.predictions}


def _prepare(
    kind: _Kind, cells: Mapping[Subject, Any], context: Context, labels: Array, fault: str
) -> Scored:
    groups, units, notes, threads = (
        context.groups.count,
        context.units,
        context.notes,
        context.threads,
    )
    subjects: list[RankingStats | LossStats] = []
    for subject, own in cells.items():
        if subject.part == _LOSSES:
            objections = (
                f"{shown(name)} holds scores, not probabilities: in {rows:,} of its rows, {fault}"
                for name in subject[:2]
                if name and (rows := notes.improper[name])
            )
            error = next(objections, None)
            subjects.append(LossStats.from_cells(subject, own, groups, units, error=error))
        else:
            fixed = {"labels": labels, "digits": kind.digits, "threads": threads}
            subjects.append(RankingStats.from_cells(subject, own, groups, units, **fixed))
    curves = curve_table([x.lines for x in subjects if not x.subject.versus])
    return Scored(subjects, list(kind.metrics), labels=labels, tables=[curves])
