"""The figures of scores, probabilities, numbers and distances, as plain loops over fractions."""

import itertools
import math
from fractions import Fraction


def exact(values):
    return [Fraction(float(value)) for value in values]


def mean(values, weights):
    total = sum(exact(weights))
    return (
        sum(w * x for w, x in zip(exact(weights), values, strict=True)) / total if total else None
    )


def roc_auc(positive, scores, weights):
    rows = list(zip(positive, scores, exact(weights), strict=True))
    pairs = [(a, b, v * w) for (p, a, v), (q, b, w) in itertools.product(rows, rows) if p and not q]
    total = sum(weight for *_, weight in pairs)
    return sum(w * (int(a > b) + int(a >= b)) / 2 for a, b, w in pairs) / total if total else None


def at_or_above(threshold, chosen, scores, weights):
    return sum(
        w for x, s, w in zip(chosen, scores, exact(weights), strict=True) if x and s >= threshold
    )


def precision_at(threshold, positive, scores, weights):
    every = at_or_above(threshold, [True] * len(scores), scores, weights)
    return at_or_above(threshold, positive, scores, weights) / every


def rate_at(threshold, chosen, scores, weights):
    return at_or_above(threshold, chosen, scores, weights) / at_or_above(
        -math.inf, chosen, scores, weights
    )


def average_precision(positive, scores, weights):
    own = [(s, w) for p, s, w in zip(positive, scores, weights, strict=True) if p and w]
    return mean([precision_at(s, positive, scores, weights) for s, _ in own], [w for _, w in own])


def log_loss(classes, chances, weights):
    rows = [(row[own], w) for own, row, w in zip(classes, chances, weights, strict=True) if w]
    if any(chance == 0 for chance, _ in rows):
        return math.inf
    return mean([-math.log(chance) for chance, _ in rows], [w for _, w in rows])


def brier(classes, chances, weights):
    errors = [
        sum((chance - (at == own)) ** 2 for at, chance in enumerate(exact(row)))
        for own, row in zip(classes, chances, strict=True)
    ]
    return mean(errors, weights)


def calibration_error(hits, stated, weights):
    bins = [next(at for at in range(15) if chance <= (at + 1) / 15) for chance in stated]
    gaps = [hit - chance for hit, chance in zip(hits, exact(stated), strict=True)]
    if not sum(weights):
        return None
    return sum(
        abs(mean([gap * (own == at) for gap, own in zip(gaps, bins, strict=True)], weights))
        for at in set(bins)
    )


def top_k(classes, scores, weights, k):
    ranked = [sorted(range(len(row)), key=lambda at: (row[at], at))[-k:] for row in scores]
    return mean([own in best for own, best in zip(classes, ranked, strict=True)], weights)


def variance(values, weights):
    return mean([(x - mean(values, weights)) ** 2 for x in values], weights)


def regression(truth, predicted, weights):
    """By the name of scikit-learn's function."""
    truth, predicted = exact(truth), exact(predicted)
    errors = [a - b for a, b in zip(truth, predicted, strict=True)]
    squared, spread = mean([x**2 for x in errors], weights), variance(truth, weights)
    relative = [abs(x / true) for x, true in zip(errors, truth, strict=True)]
    return {
        "mean_squared_error": squared,
        "root_mean_squared_error": math.sqrt(squared),
        "mean_absolute_error": mean(map(abs, errors), weights),
        "mean_absolute_percentage_error": mean(relative, weights),
        "r2_score": 1 - squared / spread if spread else int(not squared),
        "explained_variance_score": (
            1 - variance(errors, weights) / spread if spread else int(not variance(errors, weights))
        ),
    }


def cosine(a, b):
    lengths = math.hypot(*a) * math.hypot(*b)
    return 1 - sum(x * y for x, y in zip(a, b, strict=True)) / lengths if lengths else 1


DISTANCES = {
    "euclidean": math.dist,
    "sqeuclidean": lambda a, b: math.dist(a, b) ** 2,
    "cosine": cosine,
}


def silhouettes(points, clusters, metric):
    def one(row):
        found = {}
        for other, cluster in enumerate(clusters):
            if other != row:
                found.setdefault(cluster, []).append(DISTANCES[metric](points[row], points[other]))
        means = {cluster: sum(own) / len(own) for cluster, own in found.items()}
        if (own := means.pop(clusters[row], None)) is None:
            return 0
        nearest = min(means.values())
        return (nearest - own) / max(own, nearest) if own or nearest else 0

    return [one(row) for row in range(len(points))]
