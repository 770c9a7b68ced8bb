"""Agreement beyond chance. Each formula is arranged so that a rare class does not cancel.

n is the number of rows, p_o is the share that agree, and p_e is the share that would agree if
truth and prediction were independent. t and p are the scores of the truth and the prediction.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._arrays import Floats
    from crosstally._formulas.table import Table


def kappa(table: Table) -> Floats:
    """Cohen's kappa: (p_o − p_e) / (1 − p_e)."""
    return ratio(_beyond_chance(table), chance_disagreement(table))


def linear_kappa(table: Table) -> Floats:
    """1 − mean |t − p| / that mean under independence."""
    by_chance = chance_distance(table)
    return ratio(by_chance - table.total * table.moments.distance, by_chance)


def quadratic_kappa(table: Table) -> Floats:
    """2 cov(t, p) / (var t + var p + (mean p − mean t)²), with the divisor n."""
    return ratio(2 * _covariance(table), chance_squared_distance(table))


def mcc(table: Table) -> Floats:
    """Matthews' correlation: (p_o − p_e) / √((1 − Σ true share²) (1 − Σ predicted share²))."""
    return _cosine(_beyond_chance(table), *class_variances(table))


def class_variances(table: Table) -> tuple[Floats, Floats]:
    """n² (1 − Σ share²), of the truth and of the prediction."""
    truth = table.over_classes((table.tp + table.fn) * (table.tn + table.fp))
    predicted = table.over_classes((table.tp + table.fp) * (table.tn + table.fn))
    return truth, predicted


def correlation(table: Table) -> Floats:
    """Pearson's r: cov(t, p) / √(var t × var p)."""
    return _cosine(_covariance(table), *_variances(table))


def smd(table: Table) -> Floats:
    """(mean p − mean t) / √((var t + var p) / 2), with the divisor n − 1."""
    n = table.total
    truth, predicted = _variances(table)
    pooled = ratio(truth + predicted, 2 * n * np.maximum(n - table.unit, 0))
    return ratio(table.moments.difference, n * np.sqrt(pooled))


def chance_disagreement(table: Table) -> Floats:
    """n² (1 − p_e)."""
    return table.over_classes((table.tp + table.fn) * (table.tn + table.fn))


def chance_distance(table: Table) -> Floats:
    """n² times the mean of |t − p| under independence."""
    return table.over_classes((table.tp + table.fn) * table.distances_to(table.tp + table.fp))


def chance_squared_distance(table: Table) -> Floats:
    """n² times the mean of (t − p)² under independence."""
    truth, predicted = _variances(table)
    total: Floats = truth + predicted + table.moments.difference**2
    return total


def _beyond_chance(table: Table) -> Floats:
    """n² (p_o − p_e)."""
    return table.over_classes(table.tp * table.tn - table.fp * table.fn)


def _covariance(table: Table) -> Floats:
    """n² times the covariance of the two scores."""
    sums = table.moments
    scaled: Floats = table.total * sums.product - sums.truth * sums.predicted
    return scaled


def _variances(table: Table) -> tuple[Floats, Floats]:
    """n² times the variances of the truth and of the prediction."""
    sums, n = table.moments, table.total
    return n * sums.truth_squared - sums.truth**2, n * sums.predicted_squared - sums.predicted**2


def _cosine(product: Floats, first: Floats, second: Floats) -> Floats:
    """product / √(first × second), with a result within rounding of ±1 set to ±1."""
    # Equal squares give exactly 1 this way, and tiny ones cannot underflow.
    norm = np.abs(first) * np.sqrt(ratio(second, first))
    cosine = ratio(product, norm)
    return np.where(np.abs(np.abs(cosine) - 1) < 1e-15, np.sign(cosine), cosine)
