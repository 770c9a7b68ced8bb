"""Shares of rows: each class against the rest, and the whole table's accuracy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from crosstally._arrays import Floats
    from crosstally._formulas.table import ClassCounts, Table


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """NaN, and no warning, where the denominator is zero."""
    quotient: Floats = numerator / np.where(denominator, denominator, np.nan)
    return quotient


def sensitivity(table: ClassCounts) -> Floats:
    return ratio(table.tp, table.tp + table.fn)


def specificity(table: ClassCounts) -> Floats:
    return ratio(table.tn, table.tn + table.fp)


def balanced_accuracy(table: ClassCounts) -> Floats:
    mean: Floats = (sensitivity(table) + specificity(table)) / 2
    return mean


def precision(table: ClassCounts) -> Floats:
    return ratio(table.tp, table.tp + table.fp)


def f_score(table: ClassCounts, beta: float = 1.0) -> Floats:
    hits = (1 + beta**2) * table.tp
    return ratio(hits, hits + beta**2 * table.fn + table.fp)


def jaccard(table: ClassCounts) -> Floats:
    return ratio(table.tp, table.tp + table.fn + table.fp)


def accuracy(table: Table) -> Floats:
    return ratio(table.over_classes(table.tp), table.total)


def adjacent_agreement(table: Table) -> Floats:
    return ratio(table.moments.adjacent, table.total)


def mean_over_classes(table: Any, per_class: Floats) -> Floats:
    """The plain mean over the classes that occur in the truth."""
    occurs = table.support > 0
    return ratio(
        table.over_classes(np.where(occurs, per_class, 0.0)),
        table.over_classes(occurs.astype(np.float64)),
    )
