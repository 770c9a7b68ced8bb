"""Bootstraps. Resampled cells are one more leading axis of the same formulas."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from crosstally._arrays import Floats
from crosstally._errors import InputError
from crosstally._formulas.rates import ratio
from crosstally._kernels.counting import count_by
from crosstally._kernels.margins import segment_sums
from crosstally._kernels.numbering import distinct_rows
from crosstally._kernels.pool import map_in_order, slices
from crosstally._results.statistics import Statistics

Statistic = Callable[[Sequence[Any]], Floats]

_BLOCK_VALUES = 1 << 20
_MOST_KEPT_VALUES = 250_000_000
_MOST_UNDEFINED = 0.01


def resample(
    statistics: Statistics,
    functions: Sequence[Statistic],
    resamples: int,
    seed: int,
    threads: int,
    *,
    is_bayesian: bool,
) -> list[Floats]:
    """Each statistic's values, with a row for each resample.

    The Bayesian bootstrap gives each row or unit a weight from the exponential distribution, in
    place of a number of draws. So no resample loses a class.
    """
    widths = [statistic(statistics.formula_inputs).shape[1] for statistic in functions]
    if resamples * sum(widths) > _MOST_KEPT_VALUES:
        raise InputError(
            f"{resamples:,} resamples of {sum(widths):,} figures are past the limit of "
            f"{_MOST_KEPT_VALUES:,} values. Ask for fewer --resamples or --metrics."
        )
    kept = [np.empty((resamples, width)) for width in widths]
    size = max(statistics.width, 1)
    if statistics.by_unit is not None:
        draw = _draw_units(statistics, seed, is_bayesian)
    else:
        draw = (_weigh_cells if is_bayesian else _draw_cells)(statistics, seed)

    sizes = count_by(statistics.cells.keys.group, statistics.groups)
    starts = np.concatenate([[0], sizes.cumsum()])

    def fill(block: slice) -> None:
        amounts = draw(block)
        if is_bayesian:  # Each group keeps its n, on which a divisor of n − 1 depends.
            amounts = np.ascontiguousarray(amounts)
            amounts *= np.repeat(ratio(statistics.n, segment_sums(amounts, starts)), sizes, axis=1)
        sides = statistics.resampled(amounts)
        for values, statistic in zip(kept, functions, strict=True):
            values[block] = statistic(sides)

    per_block = max(_BLOCK_VALUES // max(size, statistics.units), 1)
    for _ in map_in_order(fill, slices(resamples, per_block), threads):
        pass
    return kept


def percentiles(values: Floats, level: float) -> tuple[Floats, Floats]:
    """Sorts `values`. NaN for a figure that too many resamples leave undefined."""
    # np.nanquantile would loop over the figures in Python.
    values.sort(axis=0)
    undefined, columns = np.isnan(values).sum(axis=0), np.arange(values.shape[1])
    ends = []
    for share in ((1 - level) / 2, (1 + level) / 2):
        place = share * np.maximum(len(values) - undefined - 1, 0)
        below, above = (values[step(place).astype(int), columns] for step in (np.floor, np.ceil))
        end = below + (above - below) * (place % 1)
        ends.append(np.where(undefined > _MOST_UNDEFINED * len(values), np.nan, end))
    return ends[0], ends[1]


def _draw_cells(statistics: Statistics, seed: int) -> Callable[[slice], Floats]:
    """Multinomial draws over each group's cells. Groups with as many cells are drawn together."""
    sizes, rows = count_by(statistics.cells.keys.group, statistics.groups), statistics.cells.rows
    starts = sizes.cumsum() - sizes
    alike = [(np.flatnonzero(sizes == size), size) for size in np.unique(sizes[sizes > 0])]

    def draw(block: slice) -> Floats:
        random = np.random.default_rng([seed, statistics.first_group, block.start])
        amounts = np.empty((block.stop - block.start, len(rows)))
        for groups, size in alike:
            cells, n = starts[groups, None] + np.arange(size), statistics.n[groups]
            shares = rows[cells] / n[:, None]
            amounts[:, cells] = random.multinomial(n, shares, (len(amounts), len(groups)))
        return amounts

    return draw


def _weigh_cells(statistics: Statistics, seed: int) -> Callable[[slice], Floats]:
    def draw(block: slice) -> Floats:
        random, rows = (
            np.random.default_rng([seed, statistics.first_group, block.start]),
            statistics.cells.rows,
        )
        return random.standard_gamma(rows, (block.stop - block.start, len(rows)))

    return draw


def _draw_units(statistics: Statistics, seed: int, is_bayesian: bool) -> Callable[[slice], Floats]:
    """Draws of whole units. They depend on nothing but the seed, so every figure shares them."""
    from scipy.sparse import csr_array

    assert statistics.by_unit is not None
    *keys, unit = (key.codes for key in statistics.by_unit.keys.columns)
    units, per_seed = statistics.units, min(max((1 << 16) // statistics.units, 1), 64)
    entries = statistics.by_unit.rows.astype(np.float64), (distinct_rows(keys)[0], unit)
    rows_by_cell = csr_array(entries, (len(statistics.cells), units))

    def times_drawn(block: slice) -> Iterator[Floats]:
        for run in range(block.start // per_seed, -(-block.stop // per_seed)):
            random, shape = np.random.default_rng([seed, run]), (per_seed, units)
            wanted = slice(max(block.start - run * per_seed, 0), block.stop - run * per_seed)
            if is_bayesian:
                yield from random.standard_exponential(shape, np.float32)[wanted]
            else:
                yield from (
                    count_by(one, units)
                    for one in random.integers(0, units, shape, np.int32)[wanted]
                )

    def draw(block: slice) -> Floats:
        times = np.array(list(times_drawn(block)), np.float64)
        amounts: Floats = (rows_by_cell @ times.T).T
        return amounts

    return draw
