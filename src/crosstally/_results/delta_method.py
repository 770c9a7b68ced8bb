"""Errors and intervals of a mean, from how far each row or unit moves it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from crosstally._arrays import Codes, Floats, Mask
from crosstally._formulas import uncertainty
from crosstally._formulas.rates import ratio
from crosstally._kernels.numbering import distinct_rows
from crosstally._results.bounds import Bounds, Scale
from crosstally._results.statistics import Estimand, Statistics

_NEAR_AN_END = 5  # Rows' worth of distance.


@dataclass(frozen=True)
class Influence:
    """An entry is a unit within a group, or without units all the rows of a group."""

    scale: Scale
    rows: Floats  # For each group.
    group: Codes
    unit: Codes | None
    # For a unit, the sum of its residuals / n. For rows, the standard error that they give.
    effect: Floats
    size: Floats  # The entry's rows.
    share: Floats  # Its part in the mean.
    # A unit pulls the mean towards itself, so its residual is too small by this factor.
    even_shrinkage: Floats | float = 1.0  # If the units were of one size.
    shrinkage: Floats | float = 1.0

    @classmethod
    def of_rows(cls, scale: Scale, rows: Floats, squares: Floats) -> Self:
        error = np.sqrt(ratio(squares, rows * np.maximum(rows - 1, 0)))
        return cls(scale, rows, np.arange(len(rows)), None, error, rows, np.ones(len(rows)))

    @classmethod
    def of_weighted_rows(
        cls, scale: Scale, rows: Floats, effective_rows: Floats, variance: Floats
    ) -> Self:
        """From the uncorrected sandwich variance, and Kish's effective number of rows."""
        even, uneven = (
            np.sqrt(np.maximum(1 - ratio(np.ones(1), n), 0)) for n in (rows, effective_rows)
        )
        groups, shares = np.arange(len(rows)), np.ones(len(rows))
        error = np.sqrt(variance)
        return cls(scale, effective_rows, groups, None, error, effective_rows, shares, even, uneven)

    @classmethod
    def of_units(
        cls, scale: Scale, rows: Floats, group: Codes, unit: Codes, sizes: Floats, residuals: Floats
    ) -> Self:
        share, units = sizes / rows[group], np.bincount(group, minlength=len(rows))[group]
        effect = residuals / rows[group]
        return cls(
            scale,
            rows,
            group,
            unit,
            effect,
            sizes,
            share,
            np.sqrt(1 - 1 / units),
            np.sqrt(1 - share),
        )

    def averaged(self, coarser: Codes, groups: int, slopes: Floats | float = 1.0) -> Self:
        """That of the mean of the groups that share a coarser one."""
        members = np.bincount(coarser, minlength=groups)[coarser[self.group]]
        rows = np.bincount(coarser, self.rows, groups)
        effect = self.effect * np.broadcast_to(slopes, len(coarser))[self.group] / members
        share = self.share / members
        return replace(self, rows=rows, group=coarser[self.group], effect=effect, share=share)

    @property
    def variance(self) -> Floats:
        """With units, U / (U − 1) × the sum of their squared effects."""
        return self._sum_of_squares(self._unshrunk(self.even_shrinkage))

    def interval(self, value: Floats, level: float) -> Bounds:
        variance, df = self._variance_and_freedom()
        low, high = self.scale.ends(len(value))
        is_share = self.scale.is_share
        ends = []
        for side, extreme in enumerate((low, high)):
            wider = variance + self._unseen_variance(value, extreme)
            if is_share:
                most = self.rows if self.scale.is_binary else np.inf
                ends.append(
                    uncertainty.korn_graubard(value, wider, df, self.rows, most, level)[side]
                )
            else:
                ends.append(uncertainty.around_mean(value, wider, df, level)[side])
        # Values that never varied still leave room for one that was not seen.
        unseen = np.where(low < high, uncertainty.unseen_share(self._trials, level), np.nan)
        flat_ends = value - (value - low) * unseen, value + (high - value) * unseen
        if self.scale.is_difference:
            span = np.where(low < high, high, np.nan)
            flat_ends = uncertainty.constant_difference(value, self._trials, span, level)[:2]
        is_flat = self._is_flat(value, variance)
        ends = [np.where(is_flat, flat, end) for flat, end in zip(flat_ends, ends, strict=True)]
        if self.scale.is_bounded:
            ends = [end.clip(low, high) for end in ends]
        return Bounds(ends[0], ends[1], "korn_graubard" if is_share else "student_t")

    def p_value(self, difference: Floats) -> Floats:
        """The two-sided p at which `interval` just excludes 0."""
        from scipy.special import stdtr

        variance, df = self._variance_and_freedom()
        low, high = self.scale.ends(len(difference))
        wider = variance + self._unseen_variance(difference, np.where(difference > 0, low, high))
        t_test = 2 * stdtr(df, -abs(ratio(difference, np.sqrt(wider))))
        sign_test = uncertainty.constant_difference(difference, self._trials, 1, 0.95)[2]
        return np.where(self._is_flat(difference, variance), sign_test, t_test)

    def _unseen_variance(self, value: Floats, extreme: Floats) -> Floats:
        """Units, and rows whose mean is near an end of its scale, may well lack the rare values at
        the far end. So the variance allows for one such row."""
        rows: Floats | float = float(self.scale.is_bounded and self.unit is not None)
        if self.scale.is_share and self.unit is None:
            rows = np.maximum(1 - self.rows * np.minimum(value, 1 - value) / _NEAR_AN_END, 0)
        return np.asarray(rows * ratio(extreme - value, self.rows) ** 2)

    def _is_flat(self, value: Floats, variance: Floats) -> Mask:
        """Whether the values never vary, but for rounding."""
        # A difference has lost the leading digits of its two values, so its rounding is larger.
        tolerance = 1e-10 if self.scale.is_difference else 1e-15
        is_flat = np.sqrt(variance) <= tolerance * np.abs(value)
        if self.scale.is_share:
            is_flat |= np.isnan(variance) & (self.rows > 0)
        return np.asarray(is_flat)

    def _variance_and_freedom(self) -> tuple[Floats, Floats]:
        variance = self._sum_of_squares(self._unshrunk(self.shrinkage))
        if self.unit is not None:
            return variance, np.maximum(self._trials - 1, 1)
        squares = self._unshrunk(self.shrinkage) ** 2  # Satterthwaite's degrees of freedom.
        return variance, ratio(variance**2, self._sum(ratio(squares**2, self.size - 1)))

    @cached_property
    def _trials(self) -> Floats:
        """How many rows or units of equal weight would be worth as much as these."""
        shares = self.share if self.unit is not None else ratio(self.share, np.sqrt(self.size))
        trials = ratio(np.ones(len(self.rows)), self._sum_of_squares(shares))
        return np.where(abs(trials - trials.round()) < 1e-12 * trials, trials.round(), trials)

    def _unshrunk(self, shrinkage: Floats | float) -> Floats:
        return ratio(self.effect, np.asarray(shrinkage))

    def _sum_of_squares(self, values: Floats) -> Floats:
        """A unit that is in several of the averaged groups moves them together."""
        if self.unit is None:
            return self._sum(values**2)
        ids, (group, _) = self._distinct_units
        squares = np.bincount(group, np.bincount(ids, values) ** 2, len(self.rows))
        return np.where(self.rows > 0, squares, np.nan)

    def _sum(self, values: Floats) -> Floats:
        return np.bincount(self.group, values, len(self.rows))

    @cached_property
    def _distinct_units(self) -> tuple[Codes, list[Codes]]:
        assert self.unit is not None
        return distinct_rows([self.group, self.unit])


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
