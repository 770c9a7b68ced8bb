"""Errors and intervals of a mean, from how far each row or unit moves it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from crosstally._formulas import uncertainty
from crosstally._formulas.rates import ratio
from crosstally._kernels.jit import Codes, Floats
from crosstally._kernels.numbering import distinct_rows

_NEAR_AN_END = 5  # Rows' worth of distance.


class Bounds(NamedTuple):
    low: Floats
    high: Floats
    method: str


class Scale(NamedTuple):
    """What the averaged values can be."""

    low: float
    high: float
    is_bounded: bool = False  # Whether those are the ends of a scale, or only the furthest seen.
    is_binary: bool = False

    @property
    def is_share(self) -> bool:
        return self.is_bounded and self.low == 0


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
        variance, freedom = self._variance_and_freedom()
        (low, high, is_bounded, is_binary), is_share = self.scale, self.scale.is_share
        # Units, and rows whose mean is near an end of its scale, may well lack the rare values at
        # the far end. So one such row is allowed for.
        allowance: Floats | float = float(is_bounded and self.unit is not None)
        if is_share and self.unit is None:
            allowance = np.maximum(1 - self.rows * np.minimum(value, 1 - value) / _NEAR_AN_END, 0)
        ends = []
        for side, extreme in enumerate((low, high)):
            wider = variance + allowance * ratio(extreme - value, self.rows) ** 2
            if is_share:
                most = self.rows if is_binary else np.inf
                ends.append(
                    uncertainty.korn_graubard(value, wider, freedom, self.rows, most, level)[side]
                )
            else:
                ends.append(uncertainty.around_mean(value, wider, freedom, level)[side])
        # Values that never varied still leave room for one that was not seen.
        unseen = uncertainty.unseen_share(self._trials, level) if low < high else np.nan
        is_flat = np.sqrt(variance) <= 1e-15 * np.abs(value)
        if is_share:
            is_flat |= np.isnan(variance) & (self.rows > 0)
        return Bounds(
            np.where(is_flat, value - (value - low) * unseen, ends[0]),
            np.where(is_flat, value + (high - value) * unseen, ends[1]),
            "korn_graubard" if is_share else "student_t",
        )

    def _variance_and_freedom(self) -> tuple[Floats, Floats]:
        variance = self._sum_of_squares(self._unshrunk(self.shrinkage))
        if self.unit is not None:
            return variance, np.maximum(self._trials - 1, 1)
        squares = self.effect**2  # Satterthwaite's degrees of freedom.
        return variance, ratio(variance**2, self._sum(ratio(squares**2, self.size - 1)))

    @cached_property
    def _trials(self) -> Floats:
        """How many rows or units of equal weight would be worth as much as these."""
        shares = self.share if self.unit is not None else ratio(self.share, np.sqrt(self.size))
        return ratio(np.ones(len(self.rows)), self._sum_of_squares(shares))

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
