"""Predicted labels against true labels.

Rows are first counted by their raw values. Only the distinct values are then parsed as labels.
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
from crosstally._formulas.runs import PAIRED_TESTS, squared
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
from crosstally._kinds.scales import ScaleEnds
from crosstally._kinds.study import Study
from crosstally._results.statistics import Statistics
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.log import check_distinct

# Each declared label gets result rows in every group, so groups × labels is limited to
# _FREE_CLASS_ROWS plus ten for each cell of the tally, and never passes _MOST_CLASS_ROWS.
_FREE_CLASS_ROWS = 5_000_000
_MOST_CLASS_ROWS = 50_000_000
_SCALES = Subject("", part="scale")  # The ends of each group's scale.
_PREDICTION_AXES = ("predicted", "baseline")
_SECOND_AXIS = "second."  # Followed by the position of the second rater.
_AS_NUMBERS = "score the numbers as they are with --continuous"


@dataclass(frozen=True, kw_only=True)
class Labels(Study):
    """Scoring by a confusion matrix.

    Each subject is tallied as counts over the axes `truth` and `predicted`, and `baseline` if
    there is one. With second raters, the subject has another set of counts (the part `SECOND`),
    over `truth`, `predicted` and one axis for each second rater.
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
    has_weighted_intervals: ClassVar[bool] = True

    @classmethod
    def from_options(cls, given: Given) -> "Labels":
        if given.options.scale is not None and given.rules.as_text:
            raise InputError("--scale needs numbers, so it cannot go with --as-text.")
        return cls.with_rules(given, replace(given.rules, for_fractions=_AS_NUMBERS))

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        batch, rules = rows.batch, self.rules
        truth = label_column(batch, self.truth, rules, is_prediction=False)
        second_raters = {
            f"{_SECOND_AXIS}{index}": label_column(
                batch, name, rules.for_ratings, is_prediction=False
            )
            for index, name in enumerate(self.second_raters)
        }
        predictions = {
            name: label_column(batch, name, rules, is_prediction=True) for name in self.predictions
        }
        ratings = [truth, *second_raters.values()]
        columns = [*ratings, *predictions.values()]
        ends = self.scale.ends_for(rows, rules) if self.scale else None
        counts = {} if ends is None else self._count_scale_ends(ends)
        try:
            for name in self.subjects:
                axes = {"truth": truth, "predicted": predictions[name]}
                baseline_axis = {}
                if self.baseline and self.baseline != name:
                    baseline_axis["baseline"] = predictions[self.baseline]
                counts[Subject(name)] = self._count(axes | baseline_axis, rows, ends)
                if second_raters:
                    subject = Subject(name, part=SECOND)
                    counts[subject] = self._count(axes | second_raters, rows, ends)
        except NotALabel:
            raise refusal(batch, columns) from None
        if rules.labels is None and ends is None:
            # Open answers of the other type are wrong already, so only raters can mix types.
            checked_columns = ratings if rules.has_open_answers else columns
            parsed_labels = [
                labels
                for subject_counts in counts.values()
                for axis, labels in subject_counts.keys.axes.items()
                if not (rules.has_open_answers and axis in _PREDICTION_AXES)
            ]
            rows.notes.first_label = first_label_in(batch, checked_columns, parsed_labels, rules)
        note_orders(batch, [column.name for column in columns], rules, rows.notes)
        return dict(counts)

    def is_valid(self, cells: Counts) -> Mask:
        axes = cells.keys.axes
        if "truth" not in axes or f"{_SECOND_AXIS}0" in axes:
            # Each table that is made from these cells has different valid rows.
            return np.ones(len(cells), np.bool_)
        return other_than(axes["truth"], Mark.LEFT_OUT) & other_than(
            axes["predicted"], Mark.LEFT_OUT
        )

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        clips = self.rules.clips or (self.rules.round and self.scale)
        return {name: notes.clipped[name] for name in self.predictions} if clips else None

    def statistics(self, cells: Mapping[Subject, Counts], context: Context) -> Scored:
        groups = context.groups.count
        limit = min(_FREE_CLASS_ROWS + 10 * max(map(len, cells.values())), _MOST_CLASS_ROWS)
        if _SCALES in cells:
            cells = {**cells, _SCALES: labels_between(cells[_SCALES], limit)}
        label_set = self.rules.label_set.with_orders(context.notes.orders)
        scale, ranked_cells = ClassScale.of_cells(cells, label_set)
        if groups * scale.declared > limit:
            raise InputError(
                f"{groups:,} groups of {scale.declared:,} declared labels are past the limit of "
                f"{limit:,} classes in all for this log, since each gets result rows in every "
                "group. Declare fewer --labels, or none. Is a --by column an id?"
            )
        # Its arguments are a subject, its counts, and the axes to compare with the truth.
        confusion_of = functools.partial(
            ConfusionStats.from_axes,
            groups=groups,
            units=context.units,
            scale=scale,
            listed=ranked_cells.pop(_SCALES, None),
        )
        confusions: list[ConfusionStats] = []
        prmse_statistics: list[Statistics] = []
        for subject, counts in ranked_cells.items():
            if subject.part == SECOND:
                pair = Subject(subject.name, self.second_raters[0])
                confusions.append(confusion_of(pair, counts, "predicted", f"{_SECOND_AXIS}0"))
                prmse_statistics += true_scores(subject.name, counts, scale, context)
            else:
                confusions.append(confusion_of(subject, counts, "predicted"))
                if self.baseline and "baseline" in counts.keys.axes:
                    pair = Subject(subject.name, self.baseline)
                    confusions.append(confusion_of(pair, counts, "predicted", "baseline"))
        for index, name in enumerate(self.second_raters):
            # Every subject's counts hold the same second ratings, so the first subject's will do.
            counts = ranked_cells[Subject(self.subjects[0], part=SECOND)]
            confusions.append(confusion_of(Subject(name), counts, f"{_SECOND_AXIS}{index}"))
        check_classes(confusions, scale, self.rules)

        is_ordered = scale.scores is not None
        default_metrics = list(REFERENCE_METRICS)
        if is_ordered and scale.real > 2:
            default_metrics.append(ORDINAL_METRIC)
        unpaired_cells = {
            confusion.subject.name: confusion.cells
            for confusion in confusions
            if not confusion.subject.versus
        }
        return Scored(
            [*confusions, *prmse_statistics],
            default_metrics,
            labels=scale.labels[: scale.real],
            is_ordered=is_ordered,
            tables=[confusion_table(unpaired_cells, scale, context.groups, context.by)],
        )

    def _count_scale_ends(self, ends: ScaleEnds) -> dict[Subject, Counts]:
        """Count each group's (low, high) pairs. Without --labels, they say which classes exist."""
        ends.check_labels()
        if self.rules.labels is not None:
            return {}
        is_known = ~np.isnan(ends.low + ends.high)
        keys = ends.rows.keys.take(is_known)
        axes = {
            "low": Coded(ends.low[is_known].astype(np.int64)),
            "high": Coded(ends.high[is_known].astype(np.int64)),
        }
        weights = None if ends.rows.weights is None else ends.rows.weights[is_known]
        return {_SCALES: Counts.count(keys._replace(axes=axes), None, weights)}

    def _count(
        self, columns: Mapping[str, LabelColumn], rows: Rows, ends: ScaleEnds | None
    ) -> Counts:
        """Cross-tabulate the columns (by axis, truth first), and account for their rows."""
        keys = rows.keys._replace(axes={axis: column.cells for axis, column in columns.items()})
        if ends is None:
            counts = Counts.count(keys, None, rows.weights, squared(rows.weights))
        else:  # A row's label depends on that row's scale, so rows are counted after parsing.
            ones = np.ones(rows.batch.rows, np.int64)
            counts = Counts(keys, ones, rows.weights, squared(rows.weights))
        parsed_axes: dict[str, Coded] = {}
        has_truth = np.ones(len(counts), np.bool_)
        for axis, raw_values in counts.keys.axes.items():
            name = columns[axis].name
            is_prediction = axis in _PREDICTION_AXES
            rules = self.rules.for_ratings if axis.startswith(_SECOND_AXIS) else self.rules
            labels = rules.parse(raw_values, is_prediction, rows.notes)
            if ends is not None:
                labels = ends.fit_labels(name, labels, has_truth if is_prediction else None)
            elif is_prediction and rules.has_open_answers:
                labels = _wrong_if_of_another_type(parsed_axes["truth"], labels)
            check_distinct(labels, name, is_label=True)
            parsed_axes[axis] = labels
            is_used = has_truth & other_than(labels, Mark.LEFT_OUT)
            if axis == "truth":
                has_truth = is_used
            elif name not in rows.account.columns.used:  # A column may be in several tables.
                is_wrong = is_used & ~other_than(labels, Mark.WRONG)
                rows.record(name, counts.keys, counts.rows, ~is_used, is_wrong)
                if not is_prediction:
                    is_blank = rules.blanks(raw_values)
                    rows.account.columns.blank[name] = int(counts.rows.sum(where=is_blank))
                elif rules.clips and ends is None:
                    rules.note_clipping(name, raw_values, counts.rows * is_used, rows.notes)
        if all(parsed_axes[axis] is raw_values for axis, raw_values in counts.keys.axes.items()):
            return counts
        return counts.regrouped(
            counts.keys._replace(axes=parsed_axes)
        )  # 4 and 4.0 become one cell.


def _wrong_if_of_another_type(truth: Coded, predicted: Coded) -> Coded:
    """Mark as wrong any text where the truth is a number, and any number where it is text."""
    if truth.values is None and predicted.values is None:
        return predicted
    truth, predicted = truth.compact(), predicted.compact()
    truth_type, predicted_type = (
        np.array([strict_type(label) or "" for label in column.listed()], str)[column.codes]
        for column in (truth, predicted)
    )
    is_wrong = (truth_type != predicted_type) & (truth_type != "") & (predicted_type != "")
    is_wrong |= ~other_than(truth, Mark.LEFT_OUT)  # Such a row must not add a class of its own.
    labels = [*predicted.listed(), Mark.WRONG]
    kept = Coded(np.where(is_wrong, len(labels) - 1, predicted.codes)).compact()
    return coded_labels(kept.codes, [labels[code] for code in kept.values.tolist()])
