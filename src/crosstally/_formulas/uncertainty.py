"""Intervals that have a closed form, and McNemar's test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from crosstally._formulas import agreement
from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._arrays import Floats
    from crosstally._formulas.table import Table


def clopper_pearson(hits: Floats, trials: Floats, level: float) -> tuple[Floats, Floats]:
    from scipy.special import betaincinv

    tail, misses = (1 - level) / 2, trials - hits
    low = np.where(hits == 0, 0.0, betaincinv(hits, misses + 1, tail))
    high = np.where(misses == 0, 1.0, betaincinv(hits + 1, misses, 1 - tail))
    return low, high


def around_kappa(kappa: Floats, error: Floats, level: float) -> tuple[Floats, Floats]:
    from scipy.special import ndtri

    reach = ndtri((1 + level) / 2) * error
    return (kappa - reach).clip(-1, 1), (kappa + reach).clip(-1, 1)


def around_mean(
    mean: Floats, variance: Floats, freedom: Floats, level: float
) -> tuple[Floats, Floats]:
    """Student's interval."""
    from scipy.special import stdtrit

    reach = stdtrit(freedom, (1 + level) / 2) * np.sqrt(variance)
    return mean - reach, mean + reach


def korn_graubard(
    share: Floats,
    variance: Floats,
    freedom: Floats,
    rows: Floats,
    most: Floats | float,
    level: float,
) -> tuple[Floats, Floats]:
    """Clopper-Pearson's interval, on as many independent trials as would give this variance."""
    from scipy.special import stdtrit

    quantiles = [stdtrit(degrees, (1 + level) / 2) for degrees in (rows - 1, freedom)]
    trials = ratio(share * (1 - share), variance) * (quantiles[0] / quantiles[1]) ** 2
    trials = np.minimum(trials, most)
    return clopper_pearson(share * trials, trials, level)


def unseen_share(trials: Floats, level: float) -> Floats:
    """How common something may be that none of these trials showed."""
    share: Floats = -np.expm1(ratio(np.log((1 - level) / 2), trials))
    return share


def constant_difference(
    difference: Floats, trials: Floats, span: Floats | float, level: float
) -> tuple[Floats, Floats, Floats]:
    """The interval and the sign test's p, where every trial showed the same difference.

    A share u = `unseen_share` of the differences may have the other sign, so the interval is
    d ± 2u|d|. It excludes 0 exactly when p = 2 × 2^−trials rejects. If d is 0, the unseen
    differences may be as large as the values' `span`, and the interval is ± u × span.
    """
    half_width = unseen_share(trials, level) * np.where(difference == 0, span, 2 * abs(difference))
    p = np.where(difference == 0, 1.0, np.minimum(2 * 0.5**trials, 1))
    return difference - half_width, difference + half_width, p


def paired_shares(
    wins: Floats, losses: Floats, rows: Floats, level: float
) -> tuple[Floats, Floats]:
    """The interval of (wins − losses) / rows. It excludes 0 exactly when `mcnemar_p` rejects.

    As Fay and Lumbard (2021) do, take the difference as the share of rows that differ, times the
    lead among those. Each factor has an exact interval, and their margins add in quadrature. The
    first factor's margin counts by the lead at the bound, so the bound is 0 just where that is.
    """
    differing = wins + losses
    share, lead = ratio(differing, rows), (wins - losses) / np.maximum(differing, 1)
    fewest, most = clopper_pearson(differing, rows, level)
    ends = []
    for sign, wins_share in zip((-1, 1), clopper_pearson(wins, differing, level), strict=True):
        bound = 2 * wins_share - 1
        share_margin = np.where(sign * bound > 0, most - share, share - fewest)
        ends.append(share * lead + sign * np.hypot(share * (bound - lead), bound * share_margin))
    return ends[0].clip(-1, 1), ends[1].clip(-1, 1)


def mcnemar_p(first_only: Floats, second_only: Floats) -> Any:
    """The exact two-sided test, from the rows that only the first or only the second got right."""
    from scipy.special import betainc

    fewer, more = np.minimum(first_only, second_only), np.maximum(first_only, second_only)
    return np.where(
        fewer == more, 1.0, np.minimum(2 * betainc(np.maximum(more, 1), fewer + 1, 0.5), 1)
    )


def kappa_error(table: Table) -> Floats:
    cost = (table.truth != table.predicted).astype(np.float64)
    against = table.tn + table.fn, table.tn + table.fp
    return _error(
        table, agreement.kappa(table), agreement.chance_disagreement(table), cost, against
    )


def linear_kappa_error(table: Table) -> Floats:
    against = table.distances_to(table.tp + table.fp), table.distances_to(table.tp + table.fn)
    kappa, chance = agreement.linear_kappa(table), agreement.chance_distance(table)
    return _error(table, kappa, chance, np.abs(_gaps(table)), against)


def quadratic_kappa_error(table: Table) -> Floats:
    scores, group = np.nan_to_num(table.layout.slot_scores), table.layout.slot_group

    def squared_distances_to(margin: Floats) -> Any:
        gaps = scores - ratio(table.over_classes(margin * scores), table.total)[:, group]
        return table.total[:, group] * gaps**2 + table.over_classes(margin * gaps**2)[:, group]

    against = squared_distances_to(table.tp + table.fp), squared_distances_to(table.tp + table.fn)
    kappa, chance = agreement.quadratic_kappa(table), agreement.chance_squared_distance(table)
    return _error(table, kappa, chance, _gaps(table) ** 2, against)


def _gaps(table: Table) -> Any:
    return table.layout.slot_scores[table.truth] - table.layout.slot_scores[table.predicted]


def _error(
    table: Table, kappa: Floats, chance: Floats, cost: Floats, against: tuple[Floats, Floats]
) -> Floats:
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
