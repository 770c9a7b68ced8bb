"""Intervals that have a closed form, and McNemar's test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from crosstally._formulas import agreement
from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._formulas.table import Table
    from crosstally._kernels.jit import Array


def clopper_pearson(hits: Array, trials: Array, level: float) -> tuple[Array, Array]:
    from scipy.special import betaincinv

    tail, misses = (1 - level) / 2, trials - hits
    low = np.where(hits == 0, 0.0, betaincinv(np.maximum(hits, 1), misses + 1, tail))
    high = np.where(misses == 0, 1.0, betaincinv(hits + 1, np.maximum(misses, 1), 1 - tail))
    return low, high


def around_kappa(kappa: Array, error: Array, level: float) -> tuple[Array, Array]:
    from scipy.special import ndtri

    reach = ndtri((1 + level) / 2) * error
    return (kappa - reach).clip(-1, 1), (kappa + reach).clip(-1, 1)


def mcnemar_p(first_only: Array, second_only: Array) -> Any:
    """The exact two-sided test, from the rows that only the first or only the second got right."""
    from scipy.special import betainc

    fewer, more = np.minimum(first_only, second_only), np.maximum(first_only, second_only)
    return np.where(
        fewer == more, 1.0, np.minimum(2 * betainc(np.maximum(more, 1), fewer + 1, 0.5), 1)
    )


def kappa_error(table: Table) -> Array:
    cost = (table.truth != table.predicted).astype(np.float64)
    against = table.tn + table.fn, table.tn + table.fp
    return _error(
        table, agreement.kappa(table), agreement.chance_disagreement(table), cost, against
    )


def linear_kappa_error(table: Table) -> Array:
    against = table.distances_to(table.tp + table.fp), table.distances_to(table.tp + table.fn)
    kappa, chance = agreement.linear_kappa(table), agreement.chance_distance(table)
    return _error(table, kappa, chance, np.abs(_gaps(table)), against)


def quadratic_kappa_error(table: Table) -> Array:
    scores, group = np.nan_to_num(table.layout.slot_scores), table.layout.slot_group

    def squared_distances_to(margin: Array) -> Any:
        gaps = scores - ratio(table.over_classes(margin * scores), table.total)[:, group]
        return table.total[:, group] * gaps**2 + table.over_classes(margin * gaps**2)[:, group]

    against = squared_distances_to(table.tp + table.fp), squared_distances_to(table.tp + table.fn)
    kappa, chance = agreement.quadratic_kappa(table), agreement.chance_squared_distance(table)
    return _error(table, kappa, chance, _gaps(table) ** 2, against)


def _gaps(table: Table) -> Any:
    return table.layout.slot_scores[table.truth] - table.layout.slot_scores[table.predicted]


def _error(
    table: Table, kappa: Array, chance: Array, cost: Array, against: tuple[Array, Array]
) -> Array:
    """The large-sample standard error of Fleiss, Cohen and Everitt (1969).

    `cost` is each cell's disagreement. `against` is each class's summed disagreement with all the
    predictions, and with all the truth. Taken as the variance of each row's influence, the
    formula does not cancel.
    """
    n, group = table.total, table.layout.cell_group
    by_chance = ratio(against[0][:, table.truth] + against[1][:, table.predicted], n[:, group])
    influence = cost - (1 - kappa[:, group]) * by_chance
    centred = influence - ratio(table.over_cells(table.amounts * influence), n)[:, group]
    # What rounding leaves of a constant influence must not pass for width.
    centred[np.abs(centred) <= 1e-14 * (cost + np.abs(influence))] = 0
    return ratio(n * np.sqrt(table.over_cells(table.amounts * centred**2)), chance)
