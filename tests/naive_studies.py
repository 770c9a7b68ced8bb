"""Rater studies in exact fractions, straight from their definitions. None is undefined."""

import itertools
import math
from fractions import Fraction


def mean(values):
    values = list(values)
    return sum(values, Fraction(0)) / len(values) if values else None


def over(numerator, denominator):
    return numerator / denominator if denominator else None


def sd(values):
    return (
        math.sqrt(mean(squares(values)) * len(values) / (len(values) - 1)) if values[1:] else None
    )


def squares(values):
    return [(value - mean(values)) ** 2 for value in values]


def continuous(truth, predicted):
    h, m = list(map(Fraction, truth)), list(map(Fraction, predicted))
    gaps = [b - a for a, b in zip(h, m, strict=True)]
    mse, spread = mean(gap**2 for gap in gaps), mean(squares(h))
    chance = mean((b - a) ** 2 for a in h for b in m)
    covariance = mean(a * b for a, b in zip(h, m, strict=True)) - mean(h) * mean(m)
    return {
        "quadratic_kappa": over(chance - mse, chance),
        "correlation": over(covariance, math.sqrt(spread * mean(squares(m)))),
        "smd": over(mean(gaps), math.hypot(sd(h) or 0, sd(m) or 0) / math.sqrt(2)),
        "rmse": math.sqrt(mse),
        "r2": over(spread - mse, spread),
        "mse": mse,
        "mae": mean(map(abs, gaps)),
        "adjacent_agreement": mean(abs(gap) <= 1 for gap in gaps),
        "truth_mean": mean(h),
        "truth_sd": sd(h),
        "predicted_mean": mean(m),
        "predicted_sd": sd(m),
    }


def dsm(truth, predicted, is_in):
    gaps = []
    for scores in (list(map(Fraction, predicted)), list(map(Fraction, truth))):
        gaps.append(over(mean(itertools.compress(scores, is_in)) - mean(scores), sd(scores)))
    return None if None in gaps else gaps[0] - gaps[1]


def prmse(ratings, predicted):
    """As in Loukina and others (2020). Each response has a list of ratings."""
    rows = [
        (list(map(Fraction, given)), Fraction(m))
        for given, m in zip(ratings, predicted, strict=True)
        if given
    ]
    n, total = len(rows), sum(len(given) for given, _ in rows)
    if total == n or n == 1:
        return None
    error = sum(sum(squares(given)) for given, _ in rows) / (total - n)
    grand = mean(itertools.chain(*(given for given, _ in rows)))
    between = sum(len(given) * (mean(given) - grand) ** 2 for given, _ in rows)
    true = (between - (n - 1) * error) / (
        total - Fraction(sum(len(given) ** 2 for given, _ in rows), total)
    )
    missed = (sum(len(given) * (mean(given) - m) ** 2 for given, m in rows) - n * error) / total
    return 1 - missed / true if true > 0 else None


def raters(items, level="nominal", weighting=None, labels=None):
    """Each item is a list of the ratings that it got."""
    items = [list(map(Fraction, item)) for item in items if item]
    labels = sorted(set(itertools.chain(*items)) if labels is None else map(Fraction, labels))
    paired, q = [item for item in items if item[1:]], len(labels)
    if not paired:
        return dict.fromkeys(["agreement", "fleiss_kappa", "gwet_ac", "krippendorff_alpha"])

    def weight(a, b):
        if a == b or weighting is None:
            return Fraction(a == b)
        return 1 - (abs(a - b) / (labels[-1] - labels[0])) ** (1 + (weighting == "quadratic"))

    def distance(a, b):
        if a == b or level == "nominal":
            return Fraction(a != b)
        if level == "ordinal":
            between = sum(min(a, b) <= x <= max(a, b) for x in pooled)
            return (between - Fraction(pooled.count(a) + pooled.count(b), 2)) ** 2
        return ((a - b) / (a + b if level == "ratio" else 1)) ** 2

    def pairs(values, of):
        return mean(itertools.starmap(of, itertools.permutations(values, 2)))

    pooled, every = [*itertools.chain(*paired)], [*itertools.product(labels, repeat=2)]
    agreement = mean(pairs(item, weight) for item in paired)
    share = {k: mean(Fraction(item.count(k), len(item)) for item in items) for k in labels}
    fleiss = sum(weight(a, b) * share[a] * share[b] for a, b in every)
    spread = sum(p * (1 - p) for p in share.values())
    gwet = over(sum(itertools.starmap(weight, every)) * spread, q * (q - 1))
    observed = sum(len(item) * pairs(item, distance) for item in paired) / len(pooled)
    expected = pairs(pooled, distance)
    return {
        "agreement": agreement,
        "fleiss_kappa": over(agreement - fleiss, 1 - fleiss),
        "gwet_ac": None if gwet is None else over(agreement - gwet, 1 - gwet),
        "krippendorff_alpha": over(expected - observed, expected),
    }
