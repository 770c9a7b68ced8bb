"""Intervals that hold on small and nearly perfect samples.

They come from the Bayesian bootstrap, with one more row than was seen: for the low end one that
lowers the figure, and for the high end one that raises it. For a share, this gives the
exact binomial interval.
"""

from typing import NamedTuple

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._formulas.uncertainty import unseen_share
from crosstally._results.bootstrap import Statistic
from crosstally._results.statistics import Statistics

# Errors come in clumps within a unit, so the extra row counts as it would at this correlation.
_CLUMPING = 0.05
# Percentiles further out than this normal quantile rest on too few resamples.
_FURTHEST = 2.6


class Target(NamedTuple):
    """A figure that needs an interval."""

    statistic: Statistic
    per_class: bool
    range: tuple[float, float]


class ExtraRow:
    """How far the extra row moves figures. With `coarser`, they are means over groups."""

    def __init__(self, statistics: Statistics, level: float, coarser: Codes | None = None) -> None:
        self._prepared, self._level = statistics, level
        # The row has an exponential weight, and this is that weight at the end of the interval.
        self.far_weight = float(-np.log((1 - level) / 2))
        pooled = (
            statistics if coarser is None else statistics.pooled(coarser, int(coarser.max()) + 1)
        )
        self.units = None if statistics.by_unit is None else pooled.effective_units
        clump = 1 if self.units is None else 1 + _CLUMPING * (pooled.n / self.units - 1)
        share = unseen_share(np.maximum(pooled.n / clump, 1), level)
        weight = np.nan_to_num(pooled.n * share / (1 - share))
        if coarser is not None:  # It is spread over the groups of a mean.
            weight = (weight / np.bincount(coarser))[coarser]
        self._weight = weight
        self._sides: dict[bool, object] = {}

    def reach(self, target: Target, value: Floats) -> tuple[Floats, Floats]:
        """The most that it lowers and raises each value, at its far weight."""
        if target.per_class not in self._sides:
            self._sides[target.per_class] = self._prepared.with_extra_row(
                self._weight, target.per_class
            )
        shifts = target.statistic(self._sides[target.per_class]) - value  # type: ignore[arg-type]
        return np.fmin.reduce(shifts, initial=0), np.fmax.reduce(shifts, initial=0)

    def alone(self, target: Target, value: Floats, group: Codes) -> tuple[Floats, Floats]:
        """The interval of a figure that resampling does not move at all."""
        down, up = self.reach(target, value)
        has_none = np.False_ if self.units is None else ~(self.units[group] > 1)
        low, high = (np.where(has_none, np.nan, value + shift) for shift in (down, up))
        return low.clip(*target.range), high.clip(*target.range)

    def with_draws(
        self, target: Target, value: Floats, group: Codes, draws: Floats, seed: int
    ) -> tuple[Floats, Floats]:
        """The interval from a figure's Bayesian resamples. `group` is that of each value."""
        from scipy.special import ndtr, ndtri, stdtrit

        wanted = used = np.full(len(value), ndtri((1 + self._level) / 2))
        if self.units is not None:
            units = np.where(self.units > 1, np.maximum(self.units, 2), np.nan)[group]
            wanted = stdtrit(units - 1, (1 + self._level) / 2) * np.sqrt((units + 1) / (units - 1))
            used = np.fmin(wanted, np.maximum(used, _FURTHEST))
        # Evenly spaced quantiles of the exponential distribution, which add no noise of their own.
        spaced = -np.log((np.random.default_rng(seed).permutation(len(draws)) + 0.5) / len(draws))
        ends = []
        for sign, shift in zip((1, -1), self.reach(target, value), strict=True):
            moved = sign * (draws.T + np.outer(shift / self.far_weight, spaced))
            end = sign * _lower_quantile(moved, ndtr(-used))
            ends.append((value + (end - value) * wanted / used).clip(*target.range))
        return np.minimum(ends[0], value), np.maximum(ends[1], value)


def _lower_quantile(draws: Floats, tail: Floats) -> Floats:
    """Of each row, at the place where a further draw would fall below it with this chance."""
    count = draws.shape[1]
    place = np.clip(tail * (count + 1) - 1, 0, count - 1.001)
    below, rows = place.astype(int), np.arange(len(draws))
    draws = np.sort(draws, axis=1)
    lower, upper = draws[rows, below], draws[rows, below + 1]
    return np.where(np.isnan(draws[:, -1]), np.nan, lower + (upper - lower) * (place - below))
