"""The small-sample rule: an interval leaves room for rows of a kind that the sample did not show.

If a share u of the population is of some kind, n independent trials miss that kind with the
probability (1 − u)ⁿ. With alpha = 1 − level, the largest share that cannot be ruled out is

    u = 1 − (alpha/2)^(1/n) = 1 − exp(−m / n),    where m = −ln(alpha/2).

For large n that is about m rows, or 3.7 at the level 0.95. Each end of an interval supposes that
these rows are the ones that would move the metric furthest towards that end. With units or weights,
n is the effective number of trials.
"""

import numpy as np

from crosstally._arrays import Floats
from crosstally._formulas.rates import ratio


def unseen_rows(level: float) -> float:
    """m = −ln(alpha/2): the number of rows of one kind that a large sample may have missed."""
    return float(-np.log((1 - level) / 2))


def unseen_share(trials: Floats, level: float) -> Floats:
    """u = 1 − exp(−m / n). NaN with no trials."""
    share: Floats = -np.expm1(ratio(np.array(-unseen_rows(level)), trials))
    return share


def unseen_weight(total: Floats, trials: Floats, level: float) -> Floats:
    """The weight w to add to a sample, such that w / (total + w) = u."""
    share = unseen_share(trials, level)
    return total * share / (1 - share)


def mean_with_unseen(mean: Floats, extreme: Floats | float, trials: Floats, level: float) -> Floats:
    """mean + u × (extreme − mean): the mean, if the unseen rows all have the value `extreme`."""
    return mean + (extreme - mean) * unseen_share(trials, level)
