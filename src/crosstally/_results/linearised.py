"""Intervals of a smooth figure, by the delta method: near its value it is a mean over rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._formulas import uncertainty
from crosstally._kernels.numbering import distinct_rows
from crosstally._results.influence import Bounds, Influence, Scale
from crosstally._results.statistics import Estimand, Statistics

_MOST_STRETCH = 2


def _nothing() -> Floats:
    return np.zeros((2, 1))


@dataclass(frozen=True)
class Linearised(Influence):
    """The two new fields have a row for the low end and one for the high end."""

    unseen: Floats = field(default_factory=_nothing)  # How far one more row could move a figure.
    bias: Floats = field(default_factory=_nothing)  # How far noise alone may have moved it.

    @classmethod
    def from_cells(
        cls,
        statistics: Statistics,
        estimand: Estimand,
        effects: Floats,
        squares: Floats | float = 0.0,
    ) -> "Linearised":
        """For each cell, by unit if there are units: how far one of its rows moves the figure.

        `effects` is the mean of that, and `squares` is its sum of squares around the mean.
        """
        cells = statistics.cells if statistics.by_unit is None else statistics.by_unit
        scale = Scale(*statistics.range_of(estimand.metric))
        group, n = cells.keys.group, statistics.n.astype(np.float64)
        if cells.keys.unit is None:
            spread = np.bincount(group, cells.rows * effects**2 + squares, len(n))
            return cls.of_rows(scale, n, spread * n**2)
        ids, (group, unit) = distinct_rows([group, cells.keys.unit.codes])
        sizes, sums = np.bincount(ids, cells.rows), np.bincount(ids, cells.rows * effects)
        return cls.of_units(scale, n, group, unit, sizes, sums * n[group])

    @classmethod
    def interleaved(cls, parts: Sequence["Linearised"]) -> "Linearised":
        """From one for each class to one whose groups are each class of each group."""
        first, count = parts[0], len(parts)

        def joined(name: str) -> Floats:
            own = np.stack([getattr(part, name) for part in parts], axis=-1)
            return own.reshape(*own.shape[:-2], -1)

        names = ["rows", "effect", "size", "share", "unseen", "bias"]
        names += [] if first.unit is None else ["unit", "even_shrinkage", "shrinkage"]
        group = (first.group[:, None] * count + np.arange(count)).ravel()
        return replace(first, group=group, **{name: joined(name) for name in names})  # type: ignore[arg-type]

    def averaged(self, coarser: Codes, groups: int, slopes: Floats | float = 1.0) -> Self:
        unseen, bias = np.zeros((2, 2, groups))
        for side in range(2):
            np.fmax.at(unseen[side], coarser, np.broadcast_to(self.unseen[side], len(coarser)))
            np.add.at(bias[side], coarser, np.broadcast_to(self.bias[side], len(coarser)))
        members = np.bincount(coarser, minlength=groups)
        averaged = super().averaged(coarser, groups, slopes)
        return replace(averaged, unseen=unseen / members, bias=bias / members)

    def interval(self, value: Floats, level: float) -> Bounds:
        """Student's, on a scale that has no ends. It has room for rows that were not seen."""
        variance, df = self._variance_and_freedom()
        df = np.where(variance > 0, df, np.maximum(self.rows - 1, 1))
        far = -np.log((1 - level) / 2)  # So many such rows may well have been missed.
        ends = []
        for sign, unseen, bias in zip((-1, 1), self.unseen, self.bias, strict=True):
            reach = uncertainty.around_mean(np.zeros(1), variance + unseen**2, df, level)[1]
            moved = abs(_moved(value, sign * reach, self.scale) - value)
            end = value + sign * (np.maximum(moved, far * unseen) + bias)
            ends.append(end.clip(self.scale.low, self.scale.high))
        has_room = ends[1] - ends[0] > 1e-13 * np.minimum(abs(value), 1)
        return Bounds(*np.where(has_room, ends, np.nan), "delta_method")  # type: ignore[call-arg]


def _moved(value: Floats, step: Floats, scale: Scale) -> Floats:
    """A step along the logit between two ends, or along the logarithm of the distance to one."""
    below, above = value - scale.low, scale.high - value
    with np.errstate(all="ignore"):
        growth = np.exp((step * (1 / below + 1 / above)).clip(-50, 50))
        if np.isfinite(scale.low) and np.isfinite(scale.high):
            bent = scale.low + (below + above) * below * growth / (below * growth + above)
        elif np.isfinite(scale.low):
            bent = scale.low + below * growth
        elif np.isfinite(scale.high):
            bent = scale.high - above / growth
        else:
            bent = value + step
        # Next to an end the curve is too steep to follow, and would reach the other.
        limit = _MOST_STRETCH * abs(step)
        return np.where(below * above > 0, bent.clip(value - limit, value + limit), value + step)
