"""Count one batch of a log.

Rows are counted as their cells stand, and only the distinct values are then read as labels.
"""

import functools
from collections.abc import Sequence

import numpy as np

from crosstally._encoding.coded import Coded, coded_labels
from crosstally._encoding.columns import category_order, encode
from crosstally._encoding.keys import as_keys
from crosstally._encoding.labels import Mark, NotALabel, other_than
from crosstally._encoding.notes import CellNotes
from crosstally._kernels.jit import Array
from crosstally._kinds.bad_cells import (
    LabelColumn,
    check_nesting,
    first_label_in,
    read_weights,
    refusal,
    strict_type,
)
from crosstally._sources.parts import Batch
from crosstally._tallies.counts import Counts
from crosstally._tallies.log import LogCounts, Plan, check_distinct


def count_batch(plan: Plan, batch: Batch) -> LogCounts:
    rules = plan.rules

    def label_column(name: str, is_prediction: bool) -> LabelColumn:
        column = rules.encode(batch.columns[name], is_prediction)
        return LabelColumn(name, column, functools.partial(rules.read, is_prediction=is_prediction))

    truth = label_column(plan.truth, False)
    predictions = {name: label_column(name, True) for name in plan.predictions}
    labels = [truth, *predictions.values()]
    keys = [encode(batch.columns[name]) for name in plan.key_columns]
    weights = read_weights(batch, plan.weight) if plan.weight else None
    counts, notes = {}, CellNotes()
    try:
        if not rules.as_text:
            check_nesting(batch, truth, list(predictions.values()))
        for subject in plan.predicted:
            own = [predictions[name].cells for name in plan.label_columns(subject)[1:]]
            counts[subject] = _count(plan, subject, [*keys, truth.cells, *own], weights, notes)
    except NotALabel:
        raise refusal(batch, labels) from None
    first_label_seen = None
    if rules.labels is None:
        # Open answers of the other kind are wrong already, so only the truth can mix kinds.
        checked = slice(len(keys), len(keys) + 1 if rules.has_open_answers else None)
        parsed = [key for cells in counts.values() for key in cells.keys[checked]]
        first_label_seen = first_label_in(
            batch, [truth] if rules.has_open_answers else labels, parsed
        )
    categories = filter(None, (category_order(batch.columns[label.name]) for label in labels))
    orders = frozenset(tuple(map(rules.option_cell, order)) for order in categories)
    partners = [] if batch.partners is None else [batch.partners[batch.partners >= 0]]
    return LogCounts(
        plan, counts, batch.rows + batch.skipped, orders, first_label_seen, partners, notes=notes
    )


def _count(
    plan: Plan, subject: str, columns: Sequence[Coded], weights: Array | None, notes: CellNotes
) -> Counts:
    """Invalid rows stay, so that a group with no valid row is seen."""
    cells, rules = Counts.count(columns, None, weights), plan.rules
    keys = [as_keys(key, name) for key, name in zip(cells.keys, plan.key_columns, strict=False)]
    truth_cells, *predicted_cells = cells.keys[len(keys) :]
    truth = rules.parse(truth_cells, False, notes)
    check_distinct(truth, plan.truth, is_label=True)
    keys.append(truth)
    for name, column in zip(plan.label_columns(subject)[1:], predicted_cells, strict=True):
        predicted = rules.parse(column, True, notes)
        if rules.has_open_answers:
            predicted = _wrong_if_of_another_kind(truth, predicted)
        if rules.clips:
            rules.note_clipping(name, column, cells.rows * other_than(truth, Mark.LEFT_OUT), notes)
        check_distinct(predicted, name, is_label=True)
        keys.append(predicted)
    # Cells that turned out equal, such as 4 and 4.0, are joined when tallies are merged.
    return Counts(keys, cells.rows, cells.weights)


def _wrong_if_of_another_kind(truth: Coded, predicted: Coded) -> Coded:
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
