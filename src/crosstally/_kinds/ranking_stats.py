"""One subject's scores in many groups, for ROC AUC and average precision."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._formulas import ranking
from crosstally._formulas.metric import Metric
from crosstally._formulas.probabilities import ClassAreas
from crosstally._formulas.rates import ratio
from crosstally._kernels.counting import count_by
from crosstally._kernels.ranking import Ranking
from crosstally._kinds.curve_table import Line
from crosstally._results.delta_method import Linearised
from crosstally._results.statistics import Estimand, Statistics
from crosstally._tallies.scores import Scores

_EFFECTS = {
    ranking.roc_auc: ranking.roc_effects,
    ranking.average_precision: ranking.precision_effects,
}
_DRAWN_POINTS = 300
_DRAWN_CLASSES = 10


@dataclass(frozen=True, kw_only=True)
class RankingStats(Statistics):
    """The scores have a column for each class, and then the same for any baseline."""

    cells: Scores
    by_unit: Scores | None = None
    labels: Array  # Empty if one column scores class 1.
    digits: int | None
    threads: int

    def offers(self, metric: Metric) -> bool:
        return metric.formula in _EFFECTS

    @cached_property
    def formula_inputs(self) -> list[ClassAreas]:
        sides = []
        for side in range(2 if self.subject.versus else 1):
            sums = [self._ranking(side, own).areas for own in range(self._classes)]
            stacked = np.stack(sums, axis=-1).reshape(4, 1, -1)
            sides.append(ClassAreas(*stacked, self._classes))  # type: ignore[call-arg]
        return sides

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
        areas, shape = self.formula_inputs[0], (self.groups, self._classes)
        own, *baseline = (
            estimand.metric.formula(side).reshape(shape) for side in self.formula_inputs
        )
        rarer = areas.positives
        if estimand.metric.formula is ranking.roc_auc:
            rarer = np.minimum(rarer, areas.negatives)
        # A row of the rarer class at the wrong end, or for a pair one on which they differ by half.
        unseen = (np.full((2, *shape), 0.5) if baseline else np.array([own, 1 - own])) / (
            rarer.reshape(shape) + 1
        )
        # With few positive rows, average precision is too high by about what one more would add.
        is_biased = estimand.metric.formula is ranking.average_precision and not baseline
        bias = np.array([unseen[1] * is_biased, np.zeros(shape)])
        effects = (self._effects(estimand, at) for at in range(self._classes))
        if estimand.per_class:
            parts = (Linearised.from_cells(self, estimand, x) for x in effects)
            return Linearised.interleaved(
                [
                    replace(part, unseen=unseen[..., at], bias=bias[..., at])
                    for at, part in enumerate(parts)
                ]
            )
        occurs = areas.positives.reshape(shape) > 0
        shares = np.nan_to_num(ratio(occurs, occurs.sum(axis=1, keepdims=True)))
        group = self.cells.keys.group
        mean = sum(np.nan_to_num(x) * shares[group, at] for at, x in enumerate(effects))
        return replace(
            Linearised.from_cells(self, estimand, np.asarray(mean)),
            unseen=np.fmax.reduce(unseen * shares, axis=2),
            bias=np.nansum(bias * shares, axis=2),
        )

    def lines(self) -> list[Line]:
        """The curves of the classes with the lowest areas."""
        whole, lines = self.pooled(0 * self.every_group, 1), []
        worst = ranking.roc_auc(whole.formula_inputs[0])[0].argsort() if self._classes > 1 else [0]  # type: ignore[arg-type]
        for own in worst[:_DRAWN_CLASSES]:
            _, _, positives, negatives = whole._ranking(0, own).curve()
            if len(positives) and positives[-1] and negatives[-1]:
                recall, fall_out = positives / positives[-1], negatives / negatives[-1]
                kept = np.unique((recall + fall_out).searchsorted(np.linspace(0, 2, _DRAWN_POINTS)))
                precision = ratio(positives[kept], positives[kept] + negatives[kept])
                name = str(self.labels[own]) if len(self.labels) else self.subject.name
                lines.append(
                    Line("roc", name, np.append(0, fall_out[kept]), np.append(0, recall[kept]))
                )
                lines.append(Line("precision_recall", name, recall[kept], precision))
        return lines

    @property
    def _classes(self) -> int:
        return len(self.labels) or 1

    @cached_property
    def _amounts(self) -> Array | None:
        cells = self.cells
        if cells.weights is None:
            return cells.rows if cells.rows.max(initial=1) > 1 else None
        # A power of two scales exactly, and keeps products of huge or tiny weights in range.
        exponent = np.frexp(np.bincount(cells.keys.group, cells.weights, self.groups))[1]
        return np.ldexp(cells.weights, -exponent[cells.keys.group])

    def _is_positive(self, own: int) -> Mask:
        return self.cells.truth == (own if len(self.labels) else 1)  # type: ignore[no-any-return]

    def _ranking(self, side: int, own: int, amounts: Array | None = None) -> Ranking:
        return Ranking(
            self.cells.scores[:, side * self._classes + own],
            self._is_positive(own),
            self._amounts if amounts is None else amounts,
            self.cells.keys.group if self.groups > 1 else None,
            self.groups,
            self.threads,
        )

    def _effects(self, estimand: Estimand, own: int) -> Floats:
        effects, point = [], np.empty(len(self.cells), np.int64)
        for side in range(len(self.formula_inputs)):
            curve = self._ranking(side, own, self.cells.rows).curve(point)
            effects.append(_EFFECTS[estimand.metric.formula](curve, point, self._is_positive(own)))
        return effects[0] - effects[1] if self.subject.versus else effects[0]
