"""Count one batch of a log.

Rows are counted as their cells stand, and only the distinct values are then read as labels.
"""

from collections.abc import Mapping

from crosstally._encoding.cells import read_cell
from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import category_order, encode
from crosstally._encoding.keys import as_keys
from crosstally._encoding.labels import NotALabel
from crosstally._jobs.reading import read_weights, refusal, sight_kind
from crosstally._kernels.jit import Array
from crosstally._logs.parts import Batch
from crosstally._tallies.counts import Counts
from crosstally._tallies.log import LogCounts, Plan


def count_batch(plan: Plan, batch: Batch) -> LogCounts:
    names = dict.fromkeys(
        name for subject in plan.predicted for name in plan.label_columns(subject)
    )
    labels = {name: encode(batch.columns[name]) for name in names}
    keys = [encode(batch.columns[name]) for name in plan.key_columns]
    weights = read_weights(batch, plan.weight) if plan.weight else None
    try:
        counts = {name: _count(plan, name, keys, labels, weights) for name in plan.predicted}
    except NotALabel:
        columns = ((name, column, plan.rules.read) for name, column in labels.items())
        raise refusal(batch, columns) from None
    sighting = None
    if plan.rules.labels is None:
        settled = [key for cells in counts.values() for key in cells.keys[len(keys) :]]
        sighting = sight_kind(batch, labels, plan.rules.read, settled)
    categories = filter(None, (category_order(batch.columns[name]) for name in names))
    orders = frozenset(tuple(map(read_cell, order)) for order in categories)
    return LogCounts(plan, counts, batch.rows, orders, sighting)


def _count(
    plan: Plan, subject: str, keys: list[Coded], labels: Mapping[str, Coded], weights: Array | None
) -> Counts:
    cells = Counts.of([*keys, *map(labels.__getitem__, plan.label_columns(subject))], None, weights)
    groups = [as_keys(key, name) for key, name in zip(cells.keys, plan.key_columns, strict=False)]
    settled = [plan.rules.settle(key) for key in cells.keys[len(keys) :]]
    # Cells that turned out equal, such as 4 and 4.0, are joined when tallies are merged.
    return Counts([*groups, *settled], cells.rows, cells.weights)
