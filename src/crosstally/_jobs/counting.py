"""Count one batch of a log.

Rows are counted as their cells stand, and only the distinct values are then read as labels.
"""

import functools
from collections.abc import Sequence

from crosstally._encoding.cells import read_cell
from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import category_order, encode
from crosstally._encoding.keys import as_keys
from crosstally._encoding.labels import Mark, NotALabel, other_than
from crosstally._jobs.reading import LabelColumn, read_weights, refusal, sight_kind
from crosstally._kernels.jit import Array
from crosstally._logs.parts import Batch
from crosstally._tallies.counts import Counts
from crosstally._tallies.log import LogCounts, Plan, check_distinct


def count_batch(plan: Plan, batch: Batch) -> LogCounts:
    def label_column(name: str, is_prediction: bool) -> LabelColumn:
        column = plan.rules.encode(batch.columns[name], is_prediction)
        return LabelColumn(
            name, column, functools.partial(plan.rules.read, is_prediction=is_prediction)
        )

    truth = label_column(plan.truth, False)
    predictions = {name: label_column(name, True) for name in plan.predictions}
    labels = [truth, *predictions.values()]
    keys = [encode(batch.columns[name]) for name in plan.key_columns]
    weights = read_weights(batch, plan.weight) if plan.weight else None
    counts = {}
    try:
        for subject in plan.predicted:
            own = [predictions[name].cells for name in plan.label_columns(subject)[1:]]
            counts[subject] = _count(plan, subject, [*keys, truth.cells, *own], weights)
    except NotALabel:
        raise refusal(batch, labels) from None
    sighting = None
    if plan.rules.labels is None:
        settled = [key for cells in counts.values() for key in cells.keys[len(keys) :]]
        sighting = sight_kind(batch, labels, settled)
    categories = filter(None, (category_order(batch.columns[label.name]) for label in labels))
    orders = frozenset(tuple(map(read_cell, order)) for order in categories)
    partners = [] if batch.partners is None else [batch.partners]
    return LogCounts(plan, counts, batch.rows + batch.skipped, orders, sighting, partners)


def _count(plan: Plan, subject: str, columns: Sequence[Coded], weights: Array | None) -> Counts:
    cells, first_label = Counts.of(columns, None, weights), len(plan.key_columns)
    keys = [as_keys(key, name) for key, name in zip(cells.keys, plan.key_columns, strict=False)]
    for at, name in enumerate(plan.label_columns(subject)):
        keys.append(plan.rules.settle(cells.keys[first_label + at], is_prediction=at > 0))
        check_distinct(keys[-1], name, is_label=True)
    # Cells that turned out equal, such as 4 and 4.0, are joined when tallies are merged.
    counts = Counts(keys, cells.rows, cells.weights)
    # A row with no valid prediction stays, so that a group in which a model always failed is seen.
    return counts.where(other_than(keys[first_label], Mark.LEFT_OUT))
