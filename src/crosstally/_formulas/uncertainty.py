"""Intervals that have a closed form, and McNemar's test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from crosstally._formulas import agreement
from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._arrays import Floats
    from crosstally._formulas.table import Table

TEXTBOOK_KAPPA = "fleiss_cohen_everitt"  # The name of the method of `around_kappa`.


def clopper_pearson(hits: Floats, trials: Floats, level: float) -> tuple[Floats, Floats]:
    """From Beta(hits, misses + 1) at alpha/2, to Beta(hits + 1, misses) at 1 − alpha/2."""
    from scipy.special import betaincinv

    tail, misses = (1 - level) / 2, trials - hits
    low = np.where(hits == 0, 0.0, betaincinv(hits, misses + 1, tail))
    high = np.where(misses == 0, 1.0, betaincinv(hits + 1, misses, 1 - tail))
    return low, high


def around_kappa(kappa: Floats, error: Floats, level: float) -> tuple[Floats, Floats]:
    """kappa ± z × its standard error, within [−1, 1]."""
    from scipy.special import ndtri

    half_width = ndtri((1 + level) / 2) * error
    return (kappa - half_width).clip(-1, 1), (kappa + half_width).clip(-1, 1)


def student_half_width(variance: Floats, df: Floats, level: float) -> Floats:
    """t(df) × √variance."""
    from scipy.special import stdtrit

    half_width: Floats = stdtrit(df, (1 + level) / 2) * np.sqrt(variance)
    return half_width


def korn_graubard(
    share: Floats,
    variance: Floats,
    df: Floats,
    rows: Floats,
    most_trials: Floats | float,
    level: float,
) -> tuple[Floats, Floats]:
    """Clopper-Pearson's interval, on as many independent trials as would give this variance.

    trials = share × (1 − share) / variance × (t(rows − 1) / t(df))², up to `most_trials`.
    """
    from scipy.special import stdtrit

    quantiles = [stdtrit(degrees, (1 + level) / 2) for degrees in (rows - 1, df)]
    trials = ratio(share * (1 - share), variance) * (quantiles[0] / quantiles[1]) ** 2
    trials = np.minimum(trials, most_trials)
    return clopper_pearson(share * trials, trials, level)


def mcnemar_p(first_only: Floats, second_only: Floats) -> Any:
    """The exact two-sided test, from the rows that only the first or only the second got right."""
    from scipy.special import betainc

    fewer, more = np.minimum(first_only, second_only), np.maximum(first_only, second_only)
    return np.where(
        fewer == more, 1.0, np.minimum(2 * betainc(np.maximum(more, 1), fewer + 1, 0.5), 1)
    )


def kappa_error(table: Table) -> Floats:
    cost = (table.truth != table.predicted).astype(np.float64)
    class_costs = table.tn + table.fn, table.tn + table.fp
    return _error(
        table, agreement.kappa(table), agreement.chance_disagreement(table), cost, class_costs
    )


def linear_kappa_error(table: Table) -> Floats:
    class_costs = table.distances_to(table.tp + table.fp), table.distances_to(table.tp + table.fn)
    kappa, chance = agreement.linear_kappa(table), agreement.chance_distance(table)
    return _error(table, kappa, chance, np.abs(_gaps(table)), class_costs)


def quadratic_kappa_error(table: Table) -> Floats:
    scores, group = np.nan_to_num(table.layout.slot_scores), table.layout.slot_group

    def squared_distances_to(margin: Floats) -> Any:
        gaps = scores - ratio(table.over_classes(margin * scores), table.total)[:, group]
        return table.total[:, group] * gaps**2 + table.over_classes(margin * gaps**2)[:, group]

    class_costs = (
        squared_distances_to(table.tp + table.fp),
        squared_distances_to(table.tp + table.fn),
    )
    kappa, chance = agreement.quadratic_kappa(table), agreement.chance_squared_distance(table)
    return _error(table, kappa, chance, _gaps(table) ** 2, class_costs)


def _gaps(table: Table) -> Any:
    return table.layout.slot_scores[table.truth] - table.layout.slot_scores[table.predicted]


def _error(
    table: Table, kappa: Floats, chance: Floats, cost: Floats, class_costs: tuple[Floats, Floats]
) -> Floats:
    """The large-sample standard error of Fleiss, Cohen and Everitt (1969).

    `cost` is each cell's disagreement. `class_costs` is each class's summed disagreement with all
    the predictions, and with all the truth. Taken as the variance of each row's influence, the
    formula does not cancel.
    """
    n, group = table.total, table.layout.cell_group
    by_chance = ratio(
        class_costs[0][:, table.truth] + class_costs[1][:, table.predicted], n[:, group]
    )
    influence = cost - (1 - kappa[:, group]) * by_chance
    centred = influence - ratio(table.over_cells(table.amounts * influence), n)[:, group]
    # What rounding leaves of a constant influence must not pass for width.
    centred[np.abs(centred) <= 1e-14 * (cost + np.abs(influence))] = 0
    return ratio(n * np.sqrt(table.over_cells(table.amounts * centred**2)), chance)
