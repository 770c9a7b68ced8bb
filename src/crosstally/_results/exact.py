"""Exact intervals and tests, for unweighted and independent rows that each score 0 or 1."""

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._formulas.rates import ratio
from crosstally._formulas.uncertainty import clopper_pearson, mcnemar_p
from crosstally._kernels.numbering import distinct_rows
from crosstally._results.bounds import Bounds
from crosstally._results.small_sample import mean_with_unseen

_MANY_CASES = 1 << 10


def share_interval(hits: Floats, trials: Floats, level: float) -> Bounds:
    """Clopper and Pearson's interval of hits / trials.

    Where the trials all hit or all miss, that interval is the small-sample rule itself.
    """
    case, (hits, trials) = _distinct_cases(hits, trials)
    low, high = clopper_pearson(hits, trials, level)
    share, never_varies = ratio(hits, trials), (trials > 0) & ((hits == 0) | (hits == trials))
    low = np.where(never_varies, mean_with_unseen(share, 0, trials, level), low)
    high = np.where(never_varies, mean_with_unseen(share, 1, trials, level), high)
    return Bounds(low[case], high[case], "clopper_pearson")


def paired_interval(wins: Floats, losses: Floats, rows: Floats, level: float) -> Bounds:
    """The interval of (wins − losses) / rows. It excludes 0 exactly when McNemar's test rejects.

    As Fay and Lumbard (2021) do, take the difference as the share of rows that differ, times the
    lead among those. Each factor has an exact interval, and their margins add in quadrature. The
    first factor's margin is multiplied by the lead's bound, so both bounds are 0 together.
    """
    case, (wins, losses, rows) = _distinct_cases(wins, losses, rows)
    differing = wins + losses
    share, lead = ratio(differing, rows), (wins - losses) / np.maximum(differing, 1)
    shares = share_interval(differing, rows, level)
    wins_shares = share_interval(wins, differing, level)
    ends = []
    for sign, wins_share in ((-1, wins_shares.low), (1, wins_shares.high)):
        lead_bound = 2 * wins_share - 1
        share_margin = np.where(sign * lead_bound > 0, shares.high - share, share - shares.low)
        margin = np.hypot(share * (lead_bound - lead), lead_bound * share_margin)
        ends.append((share * lead + sign * margin).clip(-1, 1))
    return Bounds(ends[0][case], ends[1][case], "exact_paired")


def paired_test(wins: Floats, losses: Floats) -> Floats:
    """The p-value of McNemar's exact test."""
    case, (wins, losses) = _distinct_cases(wins, losses)
    return np.asarray(mcnemar_p(wins, losses)[case])


def _distinct_cases(*counts: Floats) -> tuple[Codes | slice, list[Floats]]:
    """Each entry's position among the distinct combinations of counts, and those combinations.

    Beta quantiles are slow, and many groups or pairs have the same counts. A count may be NaN.
    """
    if len(counts[0]) < _MANY_CASES:
        return slice(None), list(counts)
    columns = np.broadcast_arrays(*counts)
    case, distinct = distinct_rows([np.nan_to_num(x, nan=-1).astype(np.int64) for x in columns])
    return case, [np.where(x < 0, np.nan, x) for x in distinct]
