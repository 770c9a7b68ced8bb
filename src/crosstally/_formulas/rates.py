"""Shares of rows: each class against the rest, and the whole table's accuracy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from crosstally._arrays import Floats
    from crosstally._formulas.table import ClassCounts, Table


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient. It is NaN, with no warning, where the denominator is zero."""
    divisor: Any = np.where(denominator, denominator, np.nan)
    quotient: Floats = numerator / divisor
    return quotient


def sensitivity(table: ClassCounts) -> Floats:
    """TP / (TP + FN)."""
    return ratio(table.tp, table.tp + table.fn)


def specificity(table: ClassCounts) -> Floats:
    """TN / (TN + FP)."""
    return ratio(table.tn, table.tn + table.fp)


def balanced_accuracy(table: ClassCounts) -> Floats:
    """(sensitivity + specificity) / 2."""
    mean: Floats = (sensitivity(table) + specificity(table)) / 2
    return mean


def precision(table: ClassCounts) -> Floats:
    """TP / (TP + FP)."""
    return ratio(table.tp, table.tp + table.fp)


def f_score(table: ClassCounts, beta: float = 1.0) -> Floats:
    """(1 + β²) TP / ((1 + β²) TP + β² FN + FP)."""
    hits = (1 + beta**2) * table.tp
    return ratio(hits, hits + beta**2 * table.fn + table.fp)


def jaccard(table: ClassCounts) -> Floats:
    """TP / (TP + FN + FP)."""
    return ratio(table.tp, table.tp + table.fn + table.fp)


def accuracy(table: Table) -> Floats:
    """Σ TP / n, with the sum over the classes."""
    return ratio(table.over_classes(table.tp), table.total)


def adjacent_agreement(table: Table) -> Floats:
    """The share of rows with |prediction − truth| ≤ 1."""
    return ratio(table.moments.adjacent, table.total)


def mean_over_classes(table: Any, per_class: Floats) -> Floats:
    """The plain mean over the classes that occur in the truth."""
    occurs = table.support > 0
    return ratio(
        table.over_classes(np.where(occurs, per_class, 0.0)),
        table.over_classes(occurs.astype(np.float64)),
    )
