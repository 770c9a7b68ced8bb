"""One subject's scores in many groups, for ROC AUC and average precision."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._formulas import ranking
from crosstally._formulas.metric import Metric
from crosstally._formulas.ranking import ClassAreas
from crosstally._formulas.rates import ratio
from crosstally._kernels.counting import count_by
from crosstally._kernels.ranking import Areas, Order, Ranking, add_effects, order_of
from crosstally._kinds.curve_table import Line
from crosstally._results.delta_method import Linearised
from crosstally._results.statistics import Estimand, Statistics
from crosstally._tallies.scores import Scores

_FORMULAS = (ranking.roc_auc, ranking.average_precision)
_FALL, _RISE = range(2)  # The rows of a shift or a bias, for the low end and the high end.
_DRAWN_POINTS = 300
_DRAWN_CLASSES = 10


@dataclass(frozen=True, kw_only=True)
class RankingStats(Statistics):
    """The scores of a subject, with each class ranked against the rest.

    `cells.scores` has a column for each class, and then the same for any baseline.
    """

    cells: Scores
    by_unit: Scores | None = None
    labels: Array  # Empty if one column scores class 1.
    digits: int | None
    threads: int

    def offers(self, metric: Metric) -> bool:
        return metric.formula in _FORMULAS

    @cached_property
    def formula_inputs(self) -> list[ClassAreas]:
        inputs = []
        for model in range(2 if self.subject.versus else 1):
            areas = [self._ranking(model, index).areas for index in range(self._classes)]
            positives, negatives, wins, precisions = np.stack(areas, axis=-1).reshape(4, 1, -1)
            inputs.append(ClassAreas(positives, negatives, wins, precisions, self._classes))
        return inputs

    def entries(self, estimand: Estimand) -> tuple[Codes, Codes | None]:
        if not estimand.per_class:
            return self.every_group, None
        return self.every_group.repeat(self._classes), np.tile(range(self._classes), self.groups)

    def support(self) -> Integers:
        slots = self.cells.keys.group.astype(np.int64) * self._classes + self.cells.truth
        return count_by(slots, self.groups * self._classes, self.cells.rows)

    def remarks(self, estimand: Estimand, value: Floats) -> Iterator[tuple[Mask, str]]:
        if self.digits is not None:
            yield ~np.isnan(value), f"of scores that were rounded to {self.digits} digits"

    def influence(self, estimand: Estimand) -> Linearised:
        """Each row's influence u, such that the variance is Σ u².

        For ROC AUC, that sum is DeLong's variance: var(V₊) / P + var(V₋) / N. V₊ is the share of
        the N negative rows below a positive row, and V₋ the share of the P positive rows above a
        negative row. For a mean over classes, u is the mean of the row's influences on the classes.
        """
        shifts = self._pseudo_row_shifts(estimand.metric)
        bias = np.zeros(shifts.shape)
        if estimand.metric.formula is ranking.average_precision and not self.subject.versus:
            # With few positive rows, average precision is too high by about the rise from one more.
            # The interval's low end moves down by that much.
            bias[_FALL] = shifts[_RISE]
        if estimand.per_class:
            per_class = []
            for index in range(self._classes):
                effects = np.zeros(len(self.cells))
                self._add_effects(estimand.metric, index, np.ones(self.groups), effects)
                influence = Linearised.from_cells(self, estimand, effects)
                per_class.append(
                    replace(influence, unseen=shifts[..., index], bias=bias[..., index])
                )
            return Linearised.interleaved(per_class)
        occurs = self.formula_inputs[0].positives.reshape(self.groups, self._classes) > 0
        class_weights = np.nan_to_num(ratio(occurs, occurs.sum(axis=1, keepdims=True)))
        mean_effects = np.zeros(len(self.cells))
        values = estimand.metric.formula(self.formula_inputs[0]).reshape(occurs.shape)
        for index, factors in enumerate(np.where(np.isnan(values), 0, class_weights).T):
            self._add_effects(estimand.metric, index, factors, mean_effects)
        return replace(
            Linearised.from_cells(self, estimand, mean_effects),
            unseen=np.fmax.reduce(shifts * class_weights, axis=2),
            bias=np.nansum(bias * class_weights, axis=2),
        )

    def _pseudo_row_shifts(self, metric: Metric) -> Floats:
        """The worst-case fall and rise from one more row, with the shape (2, groups, classes).

        Let m be the size of the smaller class for ROC AUC, and of the positive class for average
        precision. One more such row at either end of the ranking lowers the value A by A / (m + 1),
        or raises it by (1 − A) / (m + 1). For a difference from a baseline, the two models are
        taken to differ by a half on that row, which gives 0.5 / (m + 1) in each direction.
        """
        areas, shape = self.formula_inputs[0], (self.groups, self._classes)
        class_size = areas.positives
        if metric.formula is ranking.roc_auc:
            class_size = np.minimum(areas.positives, areas.negatives)
        if self.subject.versus:
            distances = np.full((2, *shape), 0.5)
        else:
            value = metric.formula(areas).reshape(shape)
            distances = np.array([value, 1 - value])
        shifts: Floats = distances / (class_size.reshape(shape) + 1)
        return shifts

    def lines(self) -> list[Line]:
        """ROC and precision-recall curves over all groups, for the classes with the lowest AUC."""
        pooled = self.pooled(np.zeros_like(self.every_group), 1)
        classes = [0]
        if self._classes > 1:
            classes = ranking.roc_auc(pooled.formula_inputs[0])[0].argsort().tolist()
        lines = []
        for index in classes[:_DRAWN_CLASSES]:
            curve = pooled._ranking(0, index).curve()
            positives, negatives = curve.positives, curve.negatives
            if not (len(positives) and positives[-1] and negatives[-1]):
                continue
            tpr, fpr = positives / positives[-1], negatives / negatives[-1]
            # TPR + FPR grows from 0 to 2 along the curve, so this spaces the points evenly.
            kept = np.unique((tpr + fpr).searchsorted(np.linspace(0, 2, _DRAWN_POINTS)))
            precision = ratio(positives[kept], positives[kept] + negatives[kept])
            name = str(self.labels[index]) if len(self.labels) else self.subject.name
            lines.append(Line("roc", name, np.append(0, fpr[kept]), np.append(0, tpr[kept])))
            lines.append(Line("precision_recall", name, tpr[kept], precision))
        return lines

    @property
    def _classes(self) -> int:
        return len(self.labels) or 1

    @cached_property
    def _amounts(self) -> Array | None:
        """Each cell's weight, or None if every cell is one row with no weight."""
        cells = self.cells
        if cells.weights is None:
            return cells.rows if cells.rows.max(initial=1) > 1 else None
        # A power of two scales exactly, and keeps products of huge or tiny weights in range.
        exponent = np.frexp(np.bincount(cells.keys.group, cells.weights, self.groups))[1]
        return np.ldexp(cells.weights, -exponent[cells.keys.group])

    def _is_positive(self, class_index: int) -> Mask:
        is_positive: Mask = self.cells.truth == (class_index if len(self.labels) else 1)
        return is_positive

    def _ranking(self, model: int, class_index: int) -> Ranking:
        """One class against the rest. `model` is 0 for the subject and 1 for the baseline."""
        return Ranking(
            self.cells.scores[:, model * self._classes + class_index],
            self._is_positive(class_index),
            self._amounts,
            self.cells.keys.group if self.groups > 1 else None,
            self.groups,
            self.threads,
        )

    @cached_property
    def _orders(self) -> list[Order]:
        """For each column of scores. Sorting is most of the work, so the metrics share it."""
        group = self.cells.keys.group if self.groups > 1 else None
        return [
            order_of(
                scores, self._is_positive(column % self._classes), group, self.groups, self.threads
            )
            for column, scores in enumerate(self.cells.scores.T)
        ]

    def _add_effects(self, metric: Metric, class_index: int, factors: Floats, out: Floats) -> None:
        """Add one row's influence on a class's value, minus that on the baseline's, to each cell.

        It is first multiplied by the factor of the cell's group.
        """
        assert self.cells.weights is None
        for model, (areas, sign) in enumerate(zip(self.formula_inputs, (1, -1), strict=False)):
            column = model * self._classes + class_index
            sums = areas.positives, areas.negatives, areas.wins, areas.precisions
            add_effects(
                self._orders[column],
                self.cells.scores[:, column],
                self._amounts,
                Areas(*(values[0, class_index :: self._classes] for values in sums)),
                sign * factors,
                out,
                on_roc_auc=metric.formula is ranking.roc_auc,
            )
