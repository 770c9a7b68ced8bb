"""Percentile bootstraps. Resampled cells are one more leading axis of the same formulas."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from crosstally._errors import InputError
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Floats
from crosstally._kernels.numbering import distinct_rows
from crosstally._kernels.pool import map_in_order, slices
from crosstally._results.prepared import Prepared

Statistic = Callable[[Sequence[Any]], Floats]

_BLOCK_VALUES = 1 << 20
_MOST_KEPT_VALUES = 250_000_000
_MOST_UNDEFINED = 0.01


def resample(
    prepared: Prepared, statistics: Sequence[Statistic], resamples: int, seed: int, threads: int
) -> list[Floats]:
    """Each statistic's values, with a row for each resample."""
    widths = [statistic(prepared.sides).shape[1] for statistic in statistics]
    if resamples * sum(widths) > _MOST_KEPT_VALUES:
        raise InputError(
            f"{resamples:,} resamples of {sum(widths):,} figures are past the limit of "
            f"{_MOST_KEPT_VALUES:,} values. Ask for fewer --resamples or --metrics."
        )
    kept = [np.empty((resamples, width)) for width in widths]
    size = max(prepared.width, 1)
    draw = _draw_cells(prepared, seed) if prepared.by_unit is None else _draw_units(prepared, seed)

    def fill(block: slice) -> None:
        sides = prepared.resampled(draw(block))
        for values, statistic in zip(kept, statistics, strict=True):
            values[block] = statistic(sides)

    per_block = max(_BLOCK_VALUES // max(size, prepared.units), 1)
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


def _draw_cells(prepared: Prepared, seed: int) -> Callable[[slice], Floats]:
    """Multinomial draws over each group's cells. Groups with as many cells are drawn together."""
    sizes, rows = count_by(prepared.cells.keys.group, prepared.groups), prepared.cells.rows
    starts = sizes.cumsum() - sizes
    alike = [(np.flatnonzero(sizes == size), size) for size in np.unique(sizes[sizes > 0])]

    def draw(block: slice) -> Floats:
        random = np.random.default_rng([seed, prepared.first_group, block.start])
        amounts = np.empty((block.stop - block.start, len(rows)))
        for groups, size in alike:
            cells, n = starts[groups, None] + np.arange(size), prepared.n[groups]
            shares = rows[cells] / n[:, None]
            amounts[:, cells] = random.multinomial(n, shares, (len(amounts), len(groups)))
        return amounts

    return draw


def _draw_units(prepared: Prepared, seed: int) -> Callable[[slice], Floats]:
    """Draws of whole units. They depend on nothing but the seed, so every figure shares them."""
    from scipy.sparse import csr_array

    assert prepared.by_unit is not None
    *keys, unit = (key.codes for key in prepared.by_unit.keys.columns)
    units, per_seed = prepared.units, min(max((1 << 16) // prepared.units, 1), 64)
    entries = prepared.by_unit.rows.astype(np.float64), (distinct_rows(keys)[0], unit)
    rows_by_cell = csr_array(entries, (len(prepared.cells), units))

    def times_drawn(block: slice) -> Iterator[Floats]:
        for run in range(block.start // per_seed, -(-block.stop // per_seed)):
            drawn = np.random.default_rng([seed, run]).integers(
                0, units, (per_seed, units), np.int32
            )
            for one in drawn[max(block.start - run * per_seed, 0) : block.stop - run * per_seed]:
                yield count_by(one, units)

    def draw(block: slice) -> Floats:
        times = np.array(list(times_drawn(block)), np.float64)
        amounts: Floats = (rows_by_cell @ times.T).T
        return amounts

    return draw
