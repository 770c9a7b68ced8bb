"""Percentile bootstraps. Resampled tables are one more leading axis of the same formulas."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from crosstally._errors import InputError
from crosstally._formulas.table import Table
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array
from crosstally._kernels.numbering import distinct_rows
from crosstally._kernels.pool import map_in_order, slices
from crosstally._results.prepared import Tables

Statistic = Callable[[Sequence[Table]], Array]

_BLOCK_VALUES = 1 << 20
_MOST_KEPT_VALUES = 250_000_000
_MOST_UNDEFINED = 0.01


def resample(
    tables: Tables, statistics: Sequence[Statistic], resamples: int, seed: int, threads: int
) -> list[Array]:
    """Each statistic's values, with a row for each resample."""
    widths = [statistic(tables.sides).shape[1] for statistic in statistics]
    if resamples * sum(widths) > _MOST_KEPT_VALUES:
        raise InputError(
            f"{resamples:,} resamples of {sum(widths):,} figures are past the limit of "
            f"{_MOST_KEPT_VALUES:,} values. Ask for fewer --resamples or --metrics."
        )
    kept = [np.empty((resamples, width)) for width in widths]
    size = max(len(tables.cells), len(tables.layout.slot_class), 1)
    draw = _draw_cells(tables, seed) if tables.by_unit is None else _draw_units(tables, seed)

    def fill(block: slice) -> None:
        sides = tables.resampled(draw(block))
        for values, statistic in zip(kept, statistics, strict=True):
            values[block] = statistic(sides)

    per_block = max(_BLOCK_VALUES // max(size, tables.units), 1)
    for _ in map_in_order(fill, slices(resamples, per_block), threads):
        pass
    return kept


def percentiles(values: Array, level: float) -> tuple[Array, Array]:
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


def _draw_cells(tables: Tables, seed: int) -> Callable[[slice], Array]:
    """Multinomial draws over each group's cells. Groups with as many cells are drawn together."""
    starts, rows = tables.layout.cell_starts, tables.cells.rows
    sizes = np.diff(starts)
    alike = [(np.flatnonzero(sizes == size), size) for size in np.unique(sizes[sizes > 0])]

    def draw(block: slice) -> Array:
        random = np.random.default_rng([seed, tables.first_group, block.start])
        amounts = np.empty((block.stop - block.start, len(rows)))
        for groups, size in alike:
            cells, n = starts[groups, None] + np.arange(size), tables.n[groups]
            shares = rows[cells] / n[:, None]
            amounts[:, cells] = random.multinomial(n, shares, (len(amounts), len(groups)))
        return amounts

    return draw


def _draw_units(tables: Tables, seed: int) -> Callable[[slice], Array]:
    """Draws of whole units. They depend on nothing but the seed, so every figure shares them."""
    from scipy.sparse import csr_array

    assert tables.by_unit is not None
    *keys, unit = (key.codes for key in tables.by_unit.keys)
    units, per_seed = tables.units, min(max((1 << 16) // tables.units, 1), 64)
    entries = tables.by_unit.rows.astype(np.float64), (distinct_rows(keys)[0], unit)
    rows_by_cell = csr_array(entries, (len(tables.cells), units))

    def times_drawn(block: slice) -> Iterator[Array]:
        for run in range(block.start // per_seed, -(-block.stop // per_seed)):
            drawn = np.random.default_rng([seed, run]).integers(
                0, units, (per_seed, units), np.int32
            )
            for one in drawn[max(block.start - run * per_seed, 0) : block.stop - run * per_seed]:
                yield count_by(one, units)

    def draw(block: slice) -> Array:
        times = np.array(list(times_drawn(block)), np.float64)
        amounts: Array = (rows_by_cell @ times.T).T
        return amounts

    return draw
