"""The kappas of all pairs of raters, as a matrix and as a sentence."""

from typing import NamedTuple

import numpy as np

from crosstally._arrays import Floats
from crosstally._formulas.rates import ratio
from crosstally._results.outcome import Outcome

_TIE = 1e-9  # Equal means may differ by rounding error.


class PairKappas(NamedTuple):
    """Of all groups pooled. The rater who agrees least with the others comes first."""

    raters: list[str]
    kappas: Floats
    means: Floats  # Each rater's, where a pair counts by the items that it shares.
    title: str  # It says how the kappas are weighted.


def pair_kappas(outcome: Outcome) -> PairKappas | None:
    whole = next((x for x in outcome.sections if not x.groups.keys), None)
    blocks = [block for block in whole.blocks if block.metric.option == "pairs"] if whole else []
    if not blocks:
        return None
    raters = list(dict.fromkeys(str(x) for b in blocks for x in (b.subject, b.versus)))
    kappas, items = np.full((2, len(raters), len(raters)), np.nan)
    for block in blocks:
        pair = [raters.index(block.subject), raters.index(str(block.versus))]
        kappas[pair, pair[::-1]], items[pair, pair[::-1]] = block.value[0], block.n[0]
    means = ratio(np.nansum(kappas * items, axis=1), np.nansum(items * ~np.isnan(kappas), axis=1))
    order = means.argsort(kind="stable")
    names = [raters[at] for at in order]
    return PairKappas(names, kappas[np.ix_(order, order)], means[order], blocks[0].metric.title)


def odd_one_out(outcome: Outcome) -> list[str]:
    pairs = pair_kappas(outcome)
    if pairs is None or np.isfinite(pairs.means).sum() < 3:
        return []
    lowest, *others = pairs.means[np.isfinite(pairs.means)]
    if others[0] - lowest < _TIE:
        return []
    return [
        f"{pairs.raters[0]} agrees least with the others: its kappas, weighted by n, average "
        f"{lowest:.3f}, and theirs {others[0]:.3f} to {others[-1]:.3f}."
    ]
