"""Every formula as plain loops over rows, in exact fractions or 60-digit decimals.

Nothing here imports crosstally. `rows` is a list of (truth, prediction, weight), `classes` maps
each label to its score, and None means undefined.
"""

import itertools
import math
import random
import statistics
from decimal import Decimal, localcontext
from fractions import Fraction


def rows_of(truth, predicted, weights=None):
    weights = [1] * len(truth) if weights is None else weights
    return [(t, p, Fraction(w)) for t, p, w in zip(truth, predicted, weights, strict=True)]


def divide(top, bottom):
    return None if bottom == 0 else Fraction(top) / Fraction(bottom)


def power(value, exponent):
    with localcontext(prec=60):
        base = Decimal(value.numerator) / Decimal(value.denominator)
        return Fraction(base ** (Decimal(exponent.numerator) / Decimal(exponent.denominator)))


def root(value):
    return power(value, Fraction(1, 2))


def weight_where(rows, test):
    return sum(w for t, p, w in rows if test(t, p))


def outcomes(rows, label):
    """TP, FN, FP and TN."""
    return [
        weight_where(rows, lambda t, p, want=want: (t == label, p == label) == want)
        for want in [(True, True), (True, False), (False, True), (False, False)]
    ]


def sensitivity(rows, label):
    tp, fn, _, _ = outcomes(rows, label)
    return divide(tp, tp + fn)


def specificity(rows, label):
    _, _, fp, tn = outcomes(rows, label)
    return divide(tn, tn + fp)


def balanced_accuracy(rows, label):
    return mean([sensitivity(rows, label), specificity(rows, label)])


def precision(rows, label):
    tp, _, fp, _ = outcomes(rows, label)
    return divide(tp, tp + fp)


def f1(rows, label):
    tp, fn, fp, _ = outcomes(rows, label)
    return divide(2 * tp, 2 * tp + fp + fn)


def mean(values):
    return None if None in values else divide(sum(values), len(values))


def total(rows):
    return sum(w for _, _, w in rows)


def accuracy(rows, classes=None):
    return divide(weight_where(rows, lambda t, p: t == p), total(rows))


def margins(rows):
    truth, predicted = {}, {}
    for t, p, w in rows:
        truth[t] = truth.get(t, 0) + w
        predicted[p] = predicted.get(p, 0) + w
    return truth, predicted


def weighted_kappa(rows, cost):
    truth, predicted = margins(rows)
    observed = sum(w * cost(t, p) for t, p, w in rows)
    by_chance = sum(truth[t] * predicted[p] * cost(t, p) for t in truth for p in predicted)
    lost = divide(total(rows) * observed, by_chance)
    return None if lost is None else 1 - lost


def kappa(rows, classes=None):
    return weighted_kappa(rows, lambda t, p: t != p)


def linear_kappa(rows, classes):
    return weighted_kappa(rows, lambda t, p: abs(classes[t] - classes[p]))


def quadratic_kappa(rows, classes):
    return weighted_kappa(rows, lambda t, p: (classes[t] - classes[p]) ** 2)


def mcc(rows, classes=None):
    truth, predicted = margins(rows)
    n = total(rows)
    top = n * weight_where(rows, lambda t, p: t == p)
    top -= sum(truth[label] * predicted.get(label, 0) for label in truth)
    spreads = [n * n - sum(size * size for size in side.values()) for side in (truth, predicted)]
    return divide(top, root(Fraction(spreads[0] * spreads[1])))


def adjacent_agreement(rows, classes):
    return divide(weight_where(rows, lambda t, p: abs(classes[t] - classes[p]) <= 1), total(rows))


def centred_sums(rows, classes):
    """The difference of the means, and the sums of squares and of products around them."""
    mean_t = sum(w * classes[t] for t, _, w in rows) / total(rows)
    mean_p = sum(w * classes[p] for _, p, w in rows) / total(rows)
    tt = sum(w * (classes[t] - mean_t) ** 2 for t, _, w in rows)
    pp = sum(w * (classes[p] - mean_p) ** 2 for _, p, w in rows)
    tp = sum(w * (classes[t] - mean_t) * (classes[p] - mean_p) for t, p, w in rows)
    return mean_p - mean_t, tt, pp, tp


def correlation(rows, classes):
    if not total(rows):
        return None
    _, tt, pp, tp = centred_sums(rows, classes)
    return divide(tp, root(tt * pp))


def smd(rows, classes):
    if total(rows) <= 1:
        return None
    difference, tt, pp, _ = centred_sums(rows, classes)
    return divide(difference, root((tt + pp) / (total(rows) - 1) / 2))


PER_CLASS = {f.__name__: f for f in (sensitivity, specificity, balanced_accuracy, precision, f1)}
UNORDERED = {f.__name__: f for f in (accuracy, kappa, mcc)}
ORDERED = {
    f.__name__: f for f in (linear_kappa, quadratic_kappa, adjacent_agreement, correlation, smd)
}


def single_figure(name, rows, classes):
    if name in PER_CLASS:
        in_truth = {t for t, _, w in rows if w}
        return mean([PER_CLASS[name](rows, label) for label in in_truth])
    return (UNORDERED | ORDERED)[name](rows, classes)


def difference(first, second):
    return None if None in (first, second) else first - second


def fisher_mean(values):
    if None in values:
        return None
    return math.tanh(statistics.fmean(math.atanh(max(min(x, 0.999), -0.999)) for x in values))


def at_most(hits, trials, share):
    """The binomial probability of this many hits or fewer."""
    return sum(
        math.comb(trials, k) * share**k * (1 - share) ** (trials - k) for k in range(hits + 1)
    )


def mcnemar_p(wins, losses):
    return min(2 * at_most(min(wins, losses), wins + losses, Fraction(1, 2)), 1)


def clopper_pearson(hits, trials, level):
    def highest_share(hits):
        low, high = 0.0, 1.0
        for _ in range(50):
            middle = (low + high) / 2
            is_plausible = at_most(hits, trials, middle) > (1 - level) / 2
            low, high = (middle, high) if is_plausible else (low, middle)
        return low

    return 1 - highest_share(trials - hits), highest_share(hits)


def kappa_interval(rows, cost, level):
    """By equation 8 of Fleiss, Cohen and Everitt (1969), with agreement weights of 1 - cost."""
    n, (truth, predicted), value = total(rows), margins(rows), weighted_kappa(rows, cost)

    def weight(t, p):
        return 1 - Fraction(cost(t, p))

    across = {t: sum(predicted[p] * weight(t, p) for p in predicted) / n for t in truth}
    down = {p: sum(truth[t] * weight(t, p) for t in truth) / n for p in predicted}
    chance = sum(truth[t] * across[t] for t in truth) / n
    squares = sum(w * (weight(t, p) - (across[t] + down[p]) * (1 - value)) ** 2 for t, p, w in rows)
    variance = (squares / n - (value - chance * (1 - value)) ** 2) / (n * (1 - chance) ** 2)
    reach = statistics.NormalDist().inv_cdf((1 + level) / 2) * math.sqrt(variance)
    return max(value - reach, -1), min(value + reach, 1)


def bootstrap_interval(batches, figure, level, resamples):
    """Percentiles of a figure of rows, which are drawn in whole batches."""
    draw = random.Random(0).choices
    samples = (itertools.chain(*draw(batches, k=len(batches))) for _ in range(resamples))
    values = sorted(float(figure(list(sample))) for sample in samples)
    tail = round((1 - level) / 2 * resamples)
    return values[tail], values[-1 - tail]


def value_figures(rows):
    """Of a list of (value, unit, weight). The weight is None in a log that has none."""
    weights = [Fraction(1 if w is None else w) for *_, w in rows]
    average = divide(sum(w * x for (x, *_), w in zip(rows, weights, strict=True)), sum(weights))
    figures = {"mean": average, "sd": None, "stderr": None}
    if sum(weights) > 1:
        squares = sum(w * (x - average) ** 2 for (x, *_), w in zip(rows, weights, strict=True))
        figures["sd"] = root(squares / (sum(weights) - 1))
    if rows and rows[0][2] is not None and sum(w > 0 for w in weights) > 1:
        squares = sum((w * (x - average)) ** 2 for (x, *_), w in zip(rows, weights, strict=True))
        figures["stderr"] = root(Fraction(len(rows), len(rows) - 1) * squares) / sum(weights)
    residuals = {}
    for x, unit, weight in rows:
        if weight is None:
            residuals[unit] = residuals.get(unit, 0) + x - average
    if (units := len(residuals)) > 1:
        squares = sum(residual**2 for residual in residuals.values())
        figures["stderr"] = root(Fraction(units, units - 1) * squares) / len(rows)
    return figures


def pass_at(k, samples):
    """The share of all choices of k samples in which one passes."""
    return divide(sum(map(any, itertools.combinations(samples, k))), math.comb(len(samples), k))


def holm(ps):
    ordered = sorted(ps)
    return [min(max((len(ps) - at) * q for at, q in enumerate(ordered) if q <= p), 1) for p in ps]


def minkowski(a, b, p):
    p = Fraction(p)
    return power(sum(power(abs(x - y), p) for x, y in zip(a, b, strict=True)), 1 / p)


def members_by_cluster(features, assignments):
    members = {label: [] for label in sorted(set(assignments))}
    for row, label in zip(features, assignments, strict=True):
        members[label].append([Fraction(float(value)) for value in row])
    return list(members.values())


def centroid(rows):
    return [sum(column) / len(rows) for column in zip(*rows, strict=True)]


def davies_bouldin(features, assignments, p=2, q=1):
    clusters = members_by_cluster(features, assignments)
    centres = [centroid(rows) for rows in clusters]
    spreads = [
        power(
            mean([power(minkowski(row, centre, 2), Fraction(q)) for row in rows]), 1 / Fraction(q)
        )
        for rows, centre in zip(clusters, centres, strict=True)
    ]
    worst = [0] * len(clusters)
    for i, j in itertools.permutations(range(len(clusters)), 2):
        if centres[i] == centres[j]:
            return float("inf")
        worst[i] = max(worst[i], (spreads[i] + spreads[j]) / minkowski(centres[i], centres[j], p))
    return mean(worst)


def cluster_kappa(a, b):
    """The best kappa over every pairing, where spare ids pair with clusters that have no rows."""
    ids_a, ids_b = sorted(set(a)), sorted(set(b))
    targets = ids_a + [object() for _ in range(len(ids_b) - len(ids_a))]
    kappas = []
    for chosen in itertools.permutations(targets, len(ids_b)):
        mapping = dict(zip(ids_b, chosen, strict=True))
        kappas.append(kappa(rows_of(a, [mapping[label] for label in b])))
    return None if None in kappas else max(kappas)
