"""Figures of a ranking."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._kernels.jit import Floats
    from crosstally._kernels.ranking import Areas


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
