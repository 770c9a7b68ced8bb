"""Labels against labels.

Rows are counted as their cells stand, and only the distinct values are then read as labels.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from crosstally._encoding.coded import Coded, coded_labels
from crosstally._encoding.columns import category_order
from crosstally._encoding.labels import Mark, NotALabel, other_than
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import CellRules
from crosstally._errors import InputError
from crosstally._formulas.labels import METRICS, ORDINAL_METRIC, PAIRED_METRICS, REFERENCE_METRICS
from crosstally._formulas.metric import Metric
from crosstally._kernels.jit import Array, Codes, Mask
from crosstally._kinds.bad_cells import (
    LabelColumn,
    check_nesting,
    first_label_in,
    refusal,
    strict_type,
)
from crosstally._kinds.confusions import ClassScale, Confusions
from crosstally._kinds.kind import Extent, Given, Rows, Scored, predictions_of
from crosstally._kinds.mismatches import warn_of_mismatches
from crosstally._results.outcome import CrossTables
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.log import check_distinct

# Beyond these, classes must be in proportion to the cells that occur.
_FREE_CLASS_ROWS = 5_000_000
_MOST_CLASS_ROWS = 50_000_000


@dataclass(frozen=True)
class Labels:
    """A subject's cells have the axes truth and predicted, and baseline if there is one."""

    name: ClassVar[str] = "labels"
    keywords: ClassVar[tuple[str, ...]] = ("predicted", "truth", "labels", "round", "as_text")
    metrics: ClassVar[Mapping[str, Metric]] = METRICS | PAIRED_METRICS
    intervals: ClassVar[tuple[str, ...]] = ("textbook", "robust")

    subjects: tuple[str, ...]
    baseline: str | None
    rules: CellRules
    truth: str

    @classmethod
    def from_options(cls, given: Given) -> "Labels":
        baseline = given.optional_name("baseline")
        return cls(given.names("predicted"), baseline, given.rules, given.name("truth"))

    @property
    def columns(self) -> tuple[str, ...]:
        return self.truth, *predictions_of(self)

    def options(self) -> dict[str, Any]:
        return {"truth": self.truth, "predicted": list(self.subjects)}

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        batch, rules = rows.batch, self.rules

        def label_column(name: str, is_prediction: bool) -> LabelColumn:
            read = functools.partial(rules.read, is_prediction=is_prediction)
            return LabelColumn(name, rules.encode(batch.columns[name], is_prediction), read)

        truth = label_column(self.truth, False)
        predictions = {name: label_column(name, True) for name in predictions_of(self)}
        columns = [truth, *predictions.values()]
        try:
            if not rules.as_text:
                check_nesting(batch, truth, columns[1:])
            counts = {name: self._count(name, truth, predictions, rows) for name in self.subjects}
        except NotALabel:
            raise refusal(batch, columns) from None
        if rules.labels is None:
            # Open answers of the other type are wrong already, so only the truth can mix types.
            checked = slice(1 if rules.has_open_answers else None)
            labels = [
                key for own in counts.values() for key in list(own.keys.axes.values())[checked]
            ]
            rows.notes.first_label = first_label_in(batch, columns[checked], labels)
        orders = filter(None, (category_order(batch.columns[column.name]) for column in columns))
        rows.notes.orders = {tuple(map(rules.option_cell, order)) for order in orders}
        return {Subject(name): cells for name, cells in counts.items()}

    def is_valid(self, cells: Counts) -> Mask:
        truth, predicted = cells.keys.axes["truth"], cells.keys.axes["predicted"]
        return other_than(truth, Mark.LEFT_OUT) & other_than(predicted, Mark.LEFT_OUT)

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        return {x: notes.clipped[x] for x in predictions_of(self)} if self.rules.clips else None

    def prepare(self, cells: Mapping[Subject, Counts], extent: Extent) -> Scored:
        groups, units, notes, _ = extent
        scale, ranks = self.arrange(
            [key for own in cells.values() for key in own.keys.axes.values()], notes
        )
        limit = min(_FREE_CLASS_ROWS + 10 * max(map(len, cells.values())), _MOST_CLASS_ROWS)
        if groups * scale.declared > limit:
            raise InputError(
                f"{groups:,} groups of {scale.declared:,} declared labels are past the limit of "
                f"{limit:,} classes in all for this log, since each gets result rows in every "
                "group. Declare fewer --labels, or none. Is a --by column an id?"
            )
        prepare = functools.partial(Confusions.from_cells, groups=groups, units=units, scale=scale)
        subjects, real = [], scale.real
        for subject, own in cells.items():
            axes = {name: Coded(next(ranks)) for name in own.keys.axes}
            alone = {name: axes[name] for name in ("truth", "predicted")}
            subjects.append(prepare(subject, own.with_keys(own.keys._replace(axes=alone))))
            if "baseline" in axes:
                paired = own.with_keys(own.keys._replace(axes=axes))
                paired = paired.where(other_than(own.keys.axes["baseline"], Mark.LEFT_OUT))
                subjects.append(prepare(Subject(subject.name, self.baseline), paired))
        warn_of_mismatches(subjects, scale)
        is_ordered, metrics = scale.scores is not None, list(REFERENCE_METRICS)
        if is_ordered and real > 2:
            metrics.append(ORDINAL_METRIC)
        own_cells = {x.subject.name: x.cells for x in subjects if not x.subject.versus}
        tables = CrossTables(own_cells, scale.labels, scale.declared)
        return Scored(subjects, metrics, scale.labels[:real], is_ordered, tables)

    def arrange(
        self, columns: Sequence[Coded], notes: CellNotes
    ) -> tuple[ClassScale, Iterator[Codes]]:
        """The classes of these columns, and each column as positions among them."""
        label_set = self.rules.label_set.with_orders(notes.orders)
        labels, ranks, scores = label_set.arrange(columns)
        real = len(labels) - sum(isinstance(label, Mark) for label in labels[-2:])
        return ClassScale(_as_written(labels), scores, real, len(label_set.listed)), iter(ranks)

    def _count(
        self, subject: str, truth: LabelColumn, predictions: Mapping[str, LabelColumn], rows: Rows
    ) -> Counts:
        names = {"predicted": subject}
        if self.baseline and subject != self.baseline:
            names["baseline"] = self.baseline
        axes = {"truth": truth.cells} | {
            axis: predictions[name].cells for axis, name in names.items()
        }
        cells, rules = Counts.count(rows.keys._replace(axes=axes), None, rows.weights), self.rules
        labels = {"truth": rules.parse(cells.keys.axes["truth"], False, rows.notes)}
        check_distinct(labels["truth"], self.truth, is_label=True)
        has_truth = other_than(labels["truth"], Mark.LEFT_OUT)
        for axis, name in names.items():
            predicted = rules.parse(cells.keys.axes[axis], True, rows.notes)
            if rules.has_open_answers:
                predicted = _wrong_if_of_another_type(labels["truth"], predicted)
            check_distinct(predicted, name, is_label=True)
            labels[axis] = predicted
            if name in rows.account.used:
                continue  # The baseline is in every subject's cells.
            is_used = has_truth & other_than(predicted, Mark.LEFT_OUT)
            is_wrong = is_used & ~other_than(predicted, Mark.WRONG)
            rows.record(name, cells.keys, cells.rows, ~is_used, is_wrong)
            if rules.clips:
                rules.note_clipping(name, cells.keys.axes[axis], cells.rows * is_used, rows.notes)
        if all(labels[axis] is key for axis, key in cells.keys.axes.items()):
            return cells
        return cells.regrouped(cells.keys._replace(axes=labels))  # 4 and 4.0 are now one cell.


def _wrong_if_of_another_type(truth: Coded, predicted: Coded) -> Coded:
    """Text is no answer where the truth is a number, nor a number where it is text."""
    if truth.values is None and predicted.values is None:
        return predicted
    truth, predicted = truth.compact(), predicted.compact()
    first, second = (
        np.array([strict_type(label) or "" for label in column.listed()], str)[column.codes]
        for column in (truth, predicted)
    )
    is_wrong = (first != second) & (first != "") & (second != "")
    is_wrong |= ~other_than(truth, Mark.LEFT_OUT)  # Such a row must not add a class of its own.
    labels = [*predicted.listed(), Mark.WRONG]
    kept = Coded(np.where(is_wrong, len(labels) - 1, predicted.codes)).compact()
    return coded_labels(kept.codes, [labels[code] for code in kept.values.tolist()])


def _as_written(labels: Array) -> Array:
    """Among text, true and false are words like any other."""
    if labels.dtype.kind != "O" or not any(isinstance(label, str) for label in labels):
        return labels
    return np.array([str(x).lower() if isinstance(x, bool) else x for x in labels], object)
