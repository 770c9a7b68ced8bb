"""A confusion matrix for people: all of it if it is small, or else its most confused pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosstally._arrays import Array, Floats
from crosstally._encoding.labels import Mark
from crosstally._report.charts.shapes import ConfusedPairs, HeatMap

_MOST_CLASSES = 12
_MOST_PAIRS = 12


def matrix_chart(
    title: str, labels: Array, ranks: Sequence[Array], amounts: Floats, declared: int
) -> HeatMap | ConfusedPairs:
    """`ranks` are each cell's positions in `labels`. The first `declared` show even if unused."""
    truth, predicted = ranks
    classes = np.union1d(np.union1d(truth, predicted), np.arange(declared)).astype(np.int64)
    if len(classes) <= _MOST_CLASSES:
        dense = np.zeros((len(classes), len(classes)), amounts.dtype)
        np.add.at(dense, (classes.searchsorted(truth), classes.searchsorted(predicted)), amounts)
        shown = labels[classes].tolist()
        real = [_name(label) for label in shown if not isinstance(label, Mark)]
        return HeatMap(title, [], real, list(map(_name, shown)), dense[: len(real)])
    confused = np.flatnonzero(truth != predicted)
    most = confused[(-amounts[confused]).argsort(kind="stable")[:_MOST_PAIRS]]
    pairs = [(_name(labels[truth[at]]), _name(labels[predicted[at]]), amounts[at]) for at in most]
    remarks = [f"The most confused pairs of {len(classes):,} classes."]
    if len(confused) > len(most):
        remarks.append(f"Left out: {len(confused) - len(most):,} more pairs.")
    return ConfusedPairs(title, remarks if pairs else ["No two classes are confused."], pairs)


def amount_text(amount: Any) -> str:
    """A count in full, or a sum of weights to a few digits."""
    is_whole = amount == int(amount) or amount >= 1000
    return f"{round(amount):,}" if is_whole and amount < 2**63 else f"{amount:.3g}"


def _name(label: Any) -> str:
    return "(wrong)" if isinstance(label, Mark) else str(label)
