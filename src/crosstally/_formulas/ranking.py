"""ROC AUC and average precision, and the influence of each row on them.

A group has P positive and N negative rows. A curve has a point for each distinct score of each
group, the highest first, with the numbers of positive and negative rows at or above that score.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._arrays import Codes, Floats, Mask
    from crosstally._kernels.ranking import Areas, Curve


class ClassAreas(NamedTuple):
    """The sums behind ROC AUC and average precision, for each class against the rest.

    Each array has one row, and a column for each class of each group.
    """

    positives: Floats
    negatives: Floats
    wins: Floats  # Pairs in which the positive row scores higher. A tie counts half.
    precisions: Floats  # The sum over positive rows of the precision at the row's score.
    classes: int

    @property
    def support(self) -> Floats:
        return self.positives

    def over_classes(self, per_class: Floats) -> Floats:
        """Sum over each group's classes."""
        sums: Floats = per_class.reshape(1, -1, self.classes).sum(axis=2)
        return sums


def roc_auc(areas: Areas | ClassAreas) -> Floats:
    """The Mann-Whitney statistic: (pairs with the positive row higher + ties / 2) / (P × N)."""
    return ratio(areas.wins, areas.positives * areas.negatives)


def average_precision(areas: Areas | ClassAreas) -> Floats:
    """Σ (the precision at a positive row's score) / P."""
    return ratio(areas.precisions, areas.positives)


def partial_auc(positives: Floats, negatives: Floats, max_fpr: float) -> float:
    """McClish's (1989) standardised area: (1 + (A − chance) / (max_fpr − chance)) / 2.

    A is the area under the ROC curve up to the false positive rate `max_fpr`, and chance is the
    area under the diagonal, max_fpr² / 2.
    """
    fpr, tpr = (np.append(0, amounts / amounts[-1]) for amounts in (negatives, positives))
    stop = fpr.searchsorted(max_fpr, "right")
    final_tpr = np.interp(max_fpr, fpr[stop - 1 : stop + 1], tpr[stop - 1 : stop + 1])
    area = np.trapezoid(np.append(tpr[:stop], final_tpr), np.append(fpr[:stop], max_fpr))
    chance = max_fpr**2 / 2
    return float(1 + (area - chance) / (max_fpr - chance)) / 2


def roc_effects(curve: Curve, point: Codes, is_positive: Mask) -> Floats:
    """Each row's influence on ROC AUC, scaled so that the squares add up to DeLong's variance.

    The placement V of a positive row is the share of negative rows below it. That of a negative
    row is the share of positive rows above it. Ties count half. DeLong and others (1988) give:

        variance = Σ_positive (V − AUC)² / (P (P − 1)) + Σ_negative (V − AUC)² / (N (N − 1))

    `point` is each row's position on the curve.
    """
    steps = _steps(curve)
    positive_placement = 1 - ratio(curve.negatives - steps.negatives / 2, steps.total_negatives)
    negative_placement = ratio(curve.positives - steps.positives / 2, steps.total_positives)
    auc = steps.mean_over_positives(positive_placement)

    def influence(placement: Floats, rows: Floats) -> Floats:
        return ratio(placement - auc, np.sqrt(rows * np.maximum(rows - 1, 1)))

    of_positive = influence(positive_placement, steps.total_positives)
    of_negative = influence(negative_placement, steps.total_negatives)
    return np.where(is_positive, of_positive[point], of_negative[point])


def precision_effects(curve: Curve, point: Codes, is_positive: Mask) -> Floats:
    """Each row's influence on average precision (AP): the derivative by the row's weight.

    Point k has g_k positive rows, c_k rows at or above it, and the precision p_k, so that
    AP = Σ g_k p_k / P. A row at point j counts in c_k at its score and at every lower one:

        negative row:  −Σ_{k ≥ j} g_k p_k / c_k / P
        positive row:  the same, + (p_j − AP + Σ_{k ≥ j} g_k / c_k) / P

    `point` is each row's position on the curve.
    """
    steps = _steps(curve)
    selected = curve.positives + curve.negatives
    precision = curve.positives / selected
    mean_precision = steps.mean_over_positives(precision)

    def tail_sums(terms: Floats) -> Floats:
        """For each point j, the sum over the points k ≥ j of its group."""
        cumulative = terms.cumsum()
        sums: Floats = cumulative[curve.starts[steps.group + 1] - 1] - cumulative + terms
        return sums

    loss = ratio(tail_sums(steps.positives * precision / selected), steps.total_positives)
    gain = ratio(
        precision - mean_precision + tail_sums(steps.positives / selected), steps.total_positives
    )
    return is_positive * gain[point] - loss[point]


class _Steps(NamedTuple):
    """Each array has an entry for each point of a curve."""

    group: Codes
    positives: Floats  # The positive rows with exactly this score.
    negatives: Floats
    total_positives: Floats  # P of the point's group.
    total_negatives: Floats

    def mean_over_positives(self, per_point: Floats) -> Floats:
        """The mean of a value over a group's positive rows, repeated for each of its points."""
        sums = np.bincount(self.group, self.positives * per_point)
        return ratio(sums[self.group], self.total_positives)


def _steps(curve: Curve) -> _Steps:
    group = np.repeat(np.arange(len(curve.starts) - 1), np.diff(curve.starts))
    last_point = curve.starts[group + 1] - 1
    is_first = np.diff(group, prepend=-1) > 0
    positives, negatives = (
        np.where(is_first, cumulative, np.diff(cumulative, prepend=0))
        for cumulative in (curve.positives, curve.negatives)
    )
    return _Steps(
        group, positives, negatives, curve.positives[last_point], curve.negatives[last_point]
    )
