"""Labels against labels.

Rows are counted as their cells stand, and only the distinct values are then read as labels.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from crosstally._arrays import Mask
from crosstally._encoding.coded import Coded, coded_labels
from crosstally._encoding.labels import Mark, NotALabel, other_than
from crosstally._encoding.notes import CellNotes
from crosstally._errors import InputError
from crosstally._formulas import studies
from crosstally._formulas.labels import METRICS, ORDINAL_METRIC, REFERENCE_METRICS
from crosstally._formulas.metric import Metric
from crosstally._formulas.runs import PAIRED_TESTS
from crosstally._kinds.bad_cells import (
    LabelColumn,
    first_label_in,
    label_column,
    note_orders,
    refusal,
    strict_type,
)
from crosstally._kinds.confusion_stats import ClassScale, ConfusionStats
from crosstally._kinds.confusion_table import confusion_table
from crosstally._kinds.given import Given
from crosstally._kinds.kind import SECOND, Context, Rows, Scored
from crosstally._kinds.label_studies import labels_between, true_scores
from crosstally._kinds.mismatches import check_classes
from crosstally._kinds.scales import Ends
from crosstally._kinds.study import Study
from crosstally._results.statistics import Statistics
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.log import check_distinct

# Beyond these, classes must be in proportion to the cells that occur.
_FREE_CLASS_ROWS = 5_000_000
_MOST_CLASS_ROWS = 50_000_000
_SCALES = Subject("", part="scale")  # The ends of each group's scale.
_PREDICTIONS, _SECOND_AXIS = ("predicted", "baseline"), "second."
_AS_NUMBERS = "score the numbers as they are with --continuous"


@dataclass(frozen=True, kw_only=True)
class Labels(Study):
    """A subject's cells have the axes truth and predicted, and baseline if there is one.

    Its part for second raters has an axis for each in place of the baseline's.
    """

    name: ClassVar[str] = "labels"
    keywords: ClassVar[tuple[str, ...]] = (
        "predicted",
        "truth",
        "labels",
        "round",
        "as_text",
        "scale",
        "second",
        "positive",
    )
    metrics: ClassVar[Mapping[str, Metric]] = METRICS | PAIRED_TESTS | studies.METRICS
    merge_keywords: ClassVar[tuple[str, ...]] = ("positive",)
    paired_tests: ClassVar[tuple[str, ...]] = ("mcnemar_p", "p")
    interval_kinds: ClassVar[tuple[str, ...]] = ("robust", "textbook")

    @classmethod
    def from_options(cls, given: Given) -> "Labels":
        if given.options.scale is not None and given.rules.as_text:
            raise InputError("--scale needs numbers, so it cannot go with --as-text.")
        return cls.with_rules(given, replace(given.rules, for_fractions=_AS_NUMBERS))

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        batch, rules = rows.batch, self.rules
        truth = label_column(batch, self.truth, rules, False)
        second_raters = {
            f"{_SECOND_AXIS}{at}": label_column(batch, name, rules.for_ratings, False)
            for at, name in enumerate(self.second_raters)
        }
        predictions = {x: label_column(batch, x, rules, True) for x in self.predictions}
        columns = [truth, *second_raters.values(), *predictions.values()]
        ends = self.scale.of(rows, rules) if self.scale else None
        counts = {} if ends is None else self._scales(ends)
        try:
            for name in self.subjects:
                axes = alone = {"truth": truth, "predicted": predictions[name]}
                if self.baseline and self.baseline != name:
                    axes = alone | {"baseline": predictions[self.baseline]}
                counts[Subject(name)] = self._count(axes, rows, ends)
                if second_raters:
                    counts[Subject(name, part=SECOND)] = self._count(
                        alone | second_raters, rows, ends
                    )
        except NotALabel:
            raise refusal(batch, columns) from None
        if rules.labels is None and ends is None:
            # Open answers of the other type are wrong already, so only raters can mix types.
            checked = columns[: 1 + len(second_raters)] if rules.has_open_answers else columns
            labels = [
                key
                for own in counts.values()
                for axis, key in own.keys.axes.items()
                if not (rules.has_open_answers and axis in _PREDICTIONS)
            ]
            rows.notes.first_label = first_label_in(batch, checked, labels, rules)
        note_orders(batch, [column.name for column in columns], rules, rows.notes)
        return dict(counts)

    def is_valid(self, cells: Counts) -> Mask:
        axes = cells.keys.axes
        if "truth" not in axes or f"{_SECOND_AXIS}0" in axes:  # Their cells serve several ends.
            return np.ones(len(cells), np.bool_)
        return other_than(axes["truth"], Mark.LEFT_OUT) & other_than(
            axes["predicted"], Mark.LEFT_OUT
        )

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        clips = self.rules.clips or (self.rules.round and self.scale)
        return {x: notes.clipped[x] for x in self.predictions} if clips else None

    def statistics(self, cells: Mapping[Subject, Counts], context: Context) -> Scored:
        groups, units, notes = context.groups.count, context.units, context.notes
        limit = min(_FREE_CLASS_ROWS + 10 * max(map(len, cells.values())), _MOST_CLASS_ROWS)
        if _SCALES in cells:
            cells = {**cells, _SCALES: labels_between(cells[_SCALES], limit)}
        scale, ranked = ClassScale.of_cells(cells, self.rules.label_set.with_orders(notes.orders))
        if groups * scale.declared > limit:
            raise InputError(
                f"{groups:,} groups of {scale.declared:,} declared labels are past the limit of "
                f"{limit:,} classes in all for this log, since each gets result rows in every "
                "group. Declare fewer --labels, or none. Is a --by column an id?"
            )
        prepare = functools.partial(
            ConfusionStats.from_axes,
            groups=groups,
            units=units,
            scale=scale,
            listed=ranked.pop(_SCALES, None),
        )
        tables: list[ConfusionStats] = []
        others: list[Statistics] = []
        for (name, _, part), own in ranked.items():
            if part:
                tables.append(
                    prepare(
                        Subject(name, self.second_raters[0]), own, "predicted", f"{_SECOND_AXIS}0"
                    )
                )
                others += true_scores(name, own, scale, context)
            else:
                tables.append(prepare(Subject(name), own, "predicted"))
                if "baseline" in own.keys.axes:
                    tables.append(
                        prepare(Subject(name, self.baseline), own, "predicted", "baseline")
                    )
        for at, name in enumerate(self.second_raters):
            own = ranked[Subject(self.subjects[0], part=SECOND)]
            tables.append(prepare(Subject(name), own, f"{_SECOND_AXIS}{at}"))
        check_classes(tables, scale, self.rules)
        is_ordered, metrics = scale.scores is not None, list(REFERENCE_METRICS)
        if is_ordered and scale.real > 2:
            metrics.append(ORDINAL_METRIC)
        alone = {x.subject.name: x.cells for x in tables if not x.subject.versus}
        return Scored(
            [*tables, *others],
            metrics,
            labels=scale.labels[: scale.real],
            is_ordered=is_ordered,
            tables=[confusion_table(alone, scale, context.groups, context.by)],
        )

    def _scales(self, ends: Ends) -> dict[Subject, Counts]:
        ends.check_labels()
        if self.rules.labels is not None:
            return {}
        is_known = ~np.isnan(ends.low + ends.high)
        keys = ends.rows.keys.take(is_known)
        axes = {x: Coded(getattr(ends, x)[is_known].astype(np.int64)) for x in ("low", "high")}
        weights = None if ends.rows.weights is None else ends.rows.weights[is_known]
        return {_SCALES: Counts.count(keys._replace(axes=axes), None, weights)}

    def _count(self, columns: Mapping[str, LabelColumn], rows: Rows, ends: Ends | None) -> Counts:
        """The truth comes first."""
        keys = rows.keys._replace(axes={axis: column.cells for axis, column in columns.items()})
        if ends is None:
            cells = Counts.count(keys, None, rows.weights)
        else:  # A row's label depends on its own scale, so rows are counted afterwards.
            cells = Counts(keys, np.ones(rows.batch.rows, np.int64), rows.weights)
        labels: dict[str, Coded] = {}
        has_truth = np.ones(len(cells), np.bool_)
        for axis, raw in cells.keys.axes.items():
            name, is_prediction = columns[axis].name, axis in _PREDICTIONS
            rules = self.rules.for_ratings if axis.startswith(_SECOND_AXIS) else self.rules
            own = rules.parse(raw, is_prediction, rows.notes)
            if ends is not None:
                own = ends.fitted(name, own, has_truth if is_prediction else None)
            elif is_prediction and rules.has_open_answers:
                own = _wrong_if_of_another_type(labels["truth"], own)
            check_distinct(own, name, is_label=True)
            labels[axis], is_used = own, has_truth & other_than(own, Mark.LEFT_OUT)
            if axis == "truth":
                has_truth = is_used
            elif name not in rows.account.columns.used:  # A column may be in several sets of cells.
                is_wrong = is_used & ~other_than(own, Mark.WRONG)
                rows.record(name, cells.keys, cells.rows, ~is_used, is_wrong)
                if not is_prediction:
                    rows.account.columns.blank[name] = int(cells.rows.sum(where=rules.blanks(raw)))
                elif rules.clips and ends is None:
                    rules.note_clipping(name, raw, cells.rows * is_used, rows.notes)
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
