"""Figures of a ranking."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._arrays import Codes, Floats, Mask
    from crosstally._kernels.ranking import Areas, Curve


def roc_auc(areas: Areas) -> Floats:
    return ratio(areas.wins, areas.positives * areas.negatives)


def average_precision(areas: Areas) -> Floats:
    return ratio(areas.precisions, areas.positives)


def partial_auc(positives: Floats, negatives: Floats, most: float) -> float:
    """Up to a false positive rate, and scaled as McClish (1989) does."""
    x, y = (np.append(0, amounts / amounts[-1]) for amounts in (negatives, positives))
    inside = x.searchsorted(most, "right")
    last = np.interp(most, x[inside - 1 : inside + 1], y[inside - 1 : inside + 1])
    area = np.trapezoid(np.append(y[:inside], last), np.append(x[:inside], most))
    chance = most**2 / 2
    return float(1 + (area - chance) / (most - chance)) / 2


def roc_effects(curve: Curve, point: Codes, is_positive: Mask) -> Floats:
    """How far each row moves the area: its share of won pairs, as in DeLong's variance."""
    group, positives, negatives, gained, lost = _steps(curve)
    beaten = 1 - ratio(curve.negatives - lost / 2, negatives)
    area = ratio(np.bincount(group, gained * beaten)[group], positives)
    beaten_by = ratio(curve.positives - gained / 2, positives)
    own, other = (
        ratio(share - area, np.sqrt(rows * np.maximum(rows - 1, 1)))
        for share, rows in ((beaten, positives), (beaten_by, negatives))
    )
    return np.where(is_positive, own[point], other[point])


def precision_effects(curve: Curve, point: Codes, is_positive: Mask) -> Floats:
    """A row moves the precision at every score up to its own. A positive one also adds a term."""
    group, positives, _, gained, _ = _steps(curve)
    chosen = curve.positives + curve.negatives
    precision = curve.positives / chosen
    mean = ratio(np.bincount(group, gained * precision)[group], positives)

    def from_here_down(terms: Floats) -> Floats:
        sums = terms.cumsum()
        return sums[curve.starts[group + 1] - 1] - sums + terms  # type: ignore[no-any-return]

    diluted = ratio(from_here_down(gained * precision / chosen), positives)
    added = ratio(precision - mean + from_here_down(gained / chosen), positives)
    return is_positive * added[point] - diluted[point]


def _steps(curve: Curve) -> tuple[Codes, Floats, Floats, Floats, Floats]:
    """For each point: its group, that group's positives and negatives, and those at the point."""
    group = np.repeat(np.arange(len(curve.starts) - 1), np.diff(curve.starts))
    last, is_first = curve.starts[group + 1] - 1, np.diff(group, prepend=-1) > 0
    gained, lost = (np.where(is_first, x, np.diff(x, prepend=0)) for x in curve[2:])
    return group, curve.positives[last], curve.negatives[last], gained, lost
