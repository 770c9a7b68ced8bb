"""ROC AUC and average precision.

A group has P positive and N negative rows. A curve has a point for each distinct score of each
group, the highest first, with the numbers of positive and negative rows at or above that score.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._arrays import Floats
    from crosstally._kernels.ranking import Areas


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
