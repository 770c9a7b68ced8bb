"""The Bayesian bootstrap, with one more row than was seen.

Each resample gives every row or unit a weight from the exponential distribution, so no resample
loses a class. Resamples are one more leading axis of the same formulas. For the low end an unseen
row lowers the metric, and for the high end it raises it. For a share, this is the exact interval.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._errors import InputError
from crosstally._formulas.rates import ratio
from crosstally._kernels.counting import count_by
from crosstally._kernels.margins import segment_sums
from crosstally._kernels.numbering import distinct_rows
from crosstally._kernels.pool import map_in_order, slices
from crosstally._results import small_sample
from crosstally._results.statistics import Statistics

# From formula inputs to values, with a row for each resample.
Statistic = Callable[[Sequence[Any]], Floats]
# From a range of resamples to the amounts in the cells, with a row for each resample.
_Draw = Callable[[slice], Floats]

_BLOCK_VALUES = 1 << 20
_MOST_KEPT_VALUES = 250_000_000
_MOST_GROUP_RESAMPLES = 250_000_000
# The correlation within a unit that is assumed for unseen rows, since errors come together.
_UNIT_CORRELATION = 0.05
# Percentiles further out than this normal quantile rest on too few resamples.
_FURTHEST_QUANTILE = 2.6


class Target(NamedTuple):
    """A metric that needs an interval."""

    statistic: Statistic
    per_class: bool
    range: tuple[float, float]


def check_size(groups: int, resamples: int) -> None:
    """Refuse a bootstrap that would take many minutes."""
    if groups * resamples > _MOST_GROUP_RESAMPLES:
        raise InputError(
            f"{groups:,} groups with {resamples:,} resamples each are past the limit of "
            f"{_MOST_GROUP_RESAMPLES:,} for groups × resamples. Is a --by column an id? If not, "
            f"give --resamples {_MOST_GROUP_RESAMPLES // groups} or fewer."
        )


def resample(
    statistics: Statistics, targets: Sequence[Target], resamples: int, seed: int, threads: int
) -> list[Floats]:
    """Each target's values, with a row for each resample."""
    widths = [target.statistic(statistics.formula_inputs).shape[1] for target in targets]
    if resamples * sum(widths) > _MOST_KEPT_VALUES:
        raise InputError(
            f"{resamples:,} resamples of {sum(widths):,} values are past the limit of "
            f"{_MOST_KEPT_VALUES:,} values. Ask for fewer --resamples or --metrics."
        )
    resampled_values = [np.empty((resamples, width)) for width in widths]
    draw = (_draw_cells if statistics.by_unit is None else _draw_units)(statistics, seed)
    cells_in_group = count_by(statistics.cells.keys.group, statistics.groups)
    starts = np.concatenate([[0], cells_in_group.cumsum()])

    def fill(block: slice) -> None:
        amounts = np.ascontiguousarray(draw(block))
        # Each group keeps its n, on which a divisor of n − 1 depends.
        rescaling = ratio(statistics.n.astype(np.float64), segment_sums(amounts, starts))
        amounts *= np.repeat(rescaling, cells_in_group, axis=1)
        formula_inputs = statistics.resampled(amounts)
        for values, target in zip(resampled_values, targets, strict=True):
            values[block] = target.statistic(formula_inputs)

    per_block = max(_BLOCK_VALUES // max(statistics.width, statistics.units, 1), 1)
    for _ in map_in_order(fill, slices(resamples, per_block), threads):
        pass
    return resampled_values


class UnseenRow:
    """Applies the small-sample rule to a bootstrap. With `coarser`, to means over groups."""

    def __init__(self, statistics: Statistics, level: float, coarser: Codes | None = None) -> None:
        self._statistics, self._level = statistics, level
        self._inputs_with_row: dict[bool, Sequence[Any]] = {}
        pooled = statistics
        if coarser is not None:
            pooled = statistics.pooled(coarser, int(coarser.max()) + 1)
        trials = pooled.effective_rows
        self._units = None if statistics.by_unit is None else pooled.effective_units
        if self._units is not None:
            # Kish's design effect is 1 + correlation × (rows per unit − 1).
            trials = trials / (1 + _UNIT_CORRELATION * (trials / self._units - 1))
        rows = pooled.n.astype(np.float64)
        weight = np.nan_to_num(small_sample.unseen_weight(rows, np.maximum(trials, 1), level))
        if coarser is not None:  # The groups of a mean share the weight equally.
            weight = (weight / np.bincount(coarser))[coarser]
        self._weight = weight

    def interval(
        self, target: Target, value: Floats, group: Codes, draws: Floats, seed: int
    ) -> tuple[Floats, Floats]:
        """The percentiles of `draws`, each moved by an unseen row of exponential weight.

        `group` is that of each value. With U units, the normal quantile z of the percentile gives
        way to t(U − 1) × √((U + 1) / (U − 1)).
        """
        from scipy.special import ndtr, ndtri, stdtrit

        wanted = used = np.full(len(value), ndtri((1 + self._level) / 2))
        if self._units is not None:
            units = np.where(self._units > 1, np.maximum(self._units, 2), np.nan)[group]
            wanted = stdtrit(units - 1, (1 + self._level) / 2) * np.sqrt((units + 1) / (units - 1))
            used = np.fmin(wanted, np.maximum(used, _FURTHEST_QUANTILE))
        # Evenly spaced quantiles of the exponential distribution, which add no noise.
        order = np.random.default_rng(seed).permutation(len(draws))
        row_weights = -np.log((order + 0.5) / len(draws))
        ends = []
        for sign, shift in zip((1, -1), self._largest_shifts(target, value), strict=True):
            shift_per_row = shift / small_sample.unseen_rows(self._level)
            moved = sign * (draws.T + np.outer(shift_per_row, row_weights))
            end = sign * _lower_quantile(moved, ndtr(-used))
            ends.append((value + (end - value) * wanted / used).clip(*target.range))
        return np.minimum(ends[0], value), np.maximum(ends[1], value)

    def interval_if_constant(
        self, target: Target, value: Floats, group: Codes
    ) -> tuple[Floats, Floats]:
        """The interval of a value that resampling does not move. One unit gives none."""
        down, up = self._largest_shifts(target, value)
        if self._units is not None:
            value = np.where(self._units[group] > 1, value, np.nan)
        return (value + down).clip(*target.range), (value + up).clip(*target.range)

    def _largest_shifts(self, target: Target, value: Floats) -> tuple[Floats, Floats]:
        """The most that the unseen share of rows could lower, and raise, each value."""
        if target.per_class not in self._inputs_with_row:
            inputs = self._statistics.with_extra_row(self._weight, target.per_class)
            self._inputs_with_row[target.per_class] = inputs
        shifts = target.statistic(self._inputs_with_row[target.per_class]) - value
        return np.fmin.reduce(shifts, initial=0), np.fmax.reduce(shifts, initial=0)


def _lower_quantile(draws: Floats, tail: Floats) -> Floats:
    """For each row, the point that a further draw falls below with the probability `tail`."""
    count = draws.shape[1]
    place = np.clip(tail * (count + 1) - 1, 0, count - 1.001)
    below, rows = np.nan_to_num(place).astype(int), np.arange(len(draws))
    draws = np.sort(draws, axis=1)
    lower, upper = draws[rows, below], draws[rows, below + 1]
    return np.where(np.isnan(draws[:, -1]), np.nan, lower + (upper - lower) * (place - below))


def _draw_cells(statistics: Statistics, seed: int) -> _Draw:
    """The exponential weights of a cell's n rows add up to a gamma variable of shape n.

    With sampling weights w, the gamma variable has the mean Σw and the variance Σw².
    """
    shape, weights = statistics.effective_cell_rows, statistics.cells.weights

    def draw(block: slice) -> Floats:
        random = np.random.default_rng([seed, statistics.first_group, block.start])
        amounts = random.standard_gamma(shape, (block.stop - block.start, len(shape)))
        return amounts if weights is None else amounts * (weights / shape)

    return draw


def _draw_units(statistics: Statistics, seed: int) -> _Draw:
    """Weights for whole units. They depend only on the seed, so all groups share them."""
    from scipy.sparse import csr_array

    by_unit, units = statistics.by_unit, statistics.units
    assert by_unit is not None
    *cell_keys, unit = (key.codes for key in by_unit.keys.columns)
    amounts = by_unit.rows.astype(np.float64) if by_unit.weights is None else by_unit.weights
    cell = distinct_rows(cell_keys)[0]
    cell_by_unit = csr_array((amounts, (cell, unit)), (len(statistics.cells), units))
    # Each generator gives a fixed batch of resamples, so the size of a block changes no draw.
    batch_size = min(max((1 << 16) // units, 1), 64)

    def draw(block: slice) -> Floats:
        batches = []
        for batch in range(block.start // batch_size, -(-block.stop // batch_size)):
            random, first = np.random.default_rng([seed, batch]), batch * batch_size
            weights = random.standard_exponential((batch_size, units), np.float32)
            batches.append(weights[max(block.start - first, 0) : block.stop - first])
        drawn: Floats = (cell_by_unit @ np.concatenate(batches, dtype=np.float64).T).T
        return drawn

    return draw
