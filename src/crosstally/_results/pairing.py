"""Paired differences between runs, which have been lined up by question."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crosstally._formulas import uncertainty
from crosstally._formulas.rates import ratio
from crosstally._formulas.runs import holm
from crosstally._kernels import pairs as kernels
from crosstally._kernels.jit import Codes, Floats, Mask
from crosstally._kernels.pool import map_in_order, slices
from crosstally._results.influence import Scale

# Past this many comparisons in a group, one matrix product beats a loop over the pairs.
_MANY_COMPARISONS = 1 << 22
# A variance this far under those of the two runs has lost too many digits in that product.
_CANCELLED = 1e-5


@dataclass(frozen=True)
class Grid:
    """A row for each run and a column for each question, which is NaN where the run lacks it."""

    values: Floats
    starts: Codes  # Questions are sorted by group, and within it by any unit.
    units: Codes | None
    precision: float  # Values that differ by no more than this share of the larger are tied.

    @cached_property
    def is_binary(self) -> Mask:
        """For each run."""
        return np.array(
            [not ((row > 0) & (row < 1) | (row < 0) | (row > 1)).any() for row in self.values]
        )

    @cached_property
    def scale(self) -> Scale:
        low, high = (
            float(reduce(self.values, axis=None, initial=np.nan))
            for reduce in (np.fmin.reduce, np.fmax.reduce)
        )
        return (
            Scale(0, 1, True, bool(self.is_binary.all()))
            if low >= 0 and high <= 1
            else Scale(low, high)
        )


class Differences(NamedTuple):
    """Arrays have a row for each pair, whose subject comes first, and a column for each group."""

    n: Floats
    mean: Floats
    stderr: Floats
    low: Floats
    high: Floats
    wins: Floats
    losses: Floats
    p: Floats
    p_holm: Floats
    is_exact: Mask  # For each pair: whether it has McNemar's test, and not the t-test.

    def reversed(self) -> "Differences":
        turned = {"mean": 0 - self.mean, "low": -self.high, "high": -self.low}
        return self._replace(**turned, wins=self.losses, losses=self.wins)


def differences(
    grid: Grid, pairs: Codes, level: float, is_high_best: bool, threads: int
) -> Differences:
    """The interval excludes 0 exactly when `p` rejects at the level."""
    from scipy.special import stdtr

    is_exact = np.logical_and(*grid.is_binary[pairs.T]) & (grid.units is None)
    n, mean, units, squares, higher, lower = _sums(grid, pairs, threads)
    stderr = ratio(np.sqrt(ratio(units * squares, np.maximum(units - 1, 0))), n)
    low, high = uncertainty.around_mean(mean, stderr**2, units - 1, level)
    p = 2 * stdtr(units - 1, -abs(ratio(mean, stderr)))
    is_tied = higher + lower == 0
    mean = np.where(is_tied & (n > 0), 0, mean)
    is_flat = is_tied | (stderr * np.sqrt(n) <= 1e-9 * abs(mean))
    span = (grid.scale.high - grid.scale.low) or np.nan
    flat_low, flat_high, sign_p = uncertainty.constant_difference(mean, units, span, level)
    low, high = np.where(is_flat, flat_low, low), np.where(is_flat, flat_high, high)
    p = np.where(is_flat, sign_p, p)
    if is_exact.any():
        counts = higher[is_exact], lower[is_exact]
        low[is_exact], high[is_exact] = uncertainty.paired_shares(*counts, n[is_exact], level)
        p[is_exact] = uncertainty.mcnemar_p(*counts)
    higher, lower, p = (np.where(n > 0, own, np.nan) for own in (higher, lower, p))
    if grid.scale.is_bounded:
        low, high = low.clip(-1, 1), high.clip(-1, 1)
    wins, losses = (higher, lower) if is_high_best else (lower, higher)
    return Differences(n, mean, stderr, low, high, wins, losses, p, holm(p), is_exact)


def _sums(grid: Grid, pairs: Codes, threads: int) -> Floats:
    groups = len(grid.starts) - 1
    is_large = len(pairs) * grid.values.shape[1] >= _MANY_COMPARISONS * groups
    if (
        not (is_large and len(pairs) > len(grid.values) and grid.units is None)
        or np.isnan(grid.values).any()
    ):
        return _by_pair(grid, pairs, threads, has_sums=True)
    is_binary = grid.is_binary.all()
    sums = (
        np.zeros((6, len(pairs), groups))
        if is_binary
        else _by_pair(grid, pairs, threads, has_sums=False)
    )
    first, second = pairs.T
    is_lost = np.zeros(len(pairs), np.bool_)
    for group in range(groups):
        values = grid.values[:, grid.starts[group] : grid.starts[group + 1]]
        n = values.shape[1]
        # Products of 0 and 1 are exact. Otherwise each question's difficulty is taken out.
        values = values if is_binary else values - values.mean(axis=0)
        totals, products = values.sum(axis=1), values @ values.T
        own = products[first, first] + products[second, second]
        gap = totals[first] - totals[second]
        squares = own - 2 * products[first, second] - gap**2 / n
        sums[:4, :, group] = np.broadcast_arrays(n, gap / n, n, squares)
        if is_binary:
            sums[4:, :, group] = totals[pairs.T] - products[first, second]
        is_lost |= squares <= _CANCELLED * own
    sums[:, is_lost] = _by_pair(grid, pairs[is_lost], threads, has_sums=True)
    return sums


def _by_pair(grid: Grid, pairs: Codes, threads: int, *, has_sums: bool) -> Floats:
    units = np.arange(grid.values.shape[1]) if grid.units is None else grid.units.astype(np.int64)

    def compare(run: slice) -> Floats:
        out = np.zeros((6, run.stop - run.start, len(grid.starts) - 1))
        kernels.count_leads(grid.values, pairs[run], grid.starts, grid.precision, out[4:])
        if has_sums:
            kernels.sum_differences(grid.values, pairs[run], grid.starts, units, out[:4])
        return out

    runs = slices(len(pairs), max(-(-len(pairs) // (4 * threads)), 1)) or [slice(0, 0)]
    return np.concatenate(list(map_in_order(compare, runs, threads)), axis=1)
