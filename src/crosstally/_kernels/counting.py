"""Count the combinations that occur in integer columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosstally._kernels.jit import Array, kernel
from crosstally._kernels.numbering import Numbering
from crosstally._kernels.pairs import count_pairs

_u64: Any = np.uint64


def count_cells(
    columns: Sequence[Array], rows: Array | None = None, weights: Array | None = None
) -> tuple[Sequence[Array], Array, Array | None]:
    """The keys that occur, in ascending order, with each one's row count and weight sum.

    Where `rows` is given, each entry stands for that many rows, so merging is counting again.
    """
    if len(columns) == 2 and rows is None and weights is None:
        cells = count_pairs(columns[0], columns[1])
        if cells is not None:
            return (cells[0], cells[1]), cells[2], None
    numbering = Numbering(columns)
    totals = count_by(numbering.ids, numbering.size, rows)
    occurring = (totals != 0).nonzero()[0]
    if weights is not None:
        weights = sum_by(numbering.ids, numbering.size, weights)[occurring]
    return numbering.keys(occurring), totals[occurring], weights


def count_by(ids: Array, size: int, rows: Array | None = None) -> Array:
    totals = np.zeros(size, np.int64)
    _count_by(ids, rows, totals)
    return totals


def sum_by(ids: Array, size: int, values: Array) -> Array:
    """Compensated sums: the error does not grow with the number of values."""
    sums = np.zeros((size, 2))
    _sum_by(ids, values, sums)
    return sums[:, 0] + sums[:, 1]


@kernel
def _count_by(ids: Array, rows: Array | None, totals: Array) -> None:
    for row in range(len(ids)):
        place = _u64(ids[row])
        if place >= _u64(len(totals)):
            raise IndexError("the input changed while it was being counted")
        totals[place] += 1 if rows is None else rows[row]


@kernel
def _sum_by(ids: Array, values: Array, sums: Array) -> None:
    for row in range(len(ids)):
        place = _u64(ids[row])
        if place >= _u64(len(sums)):
            raise IndexError("the input changed while it was being summed")
        before, value = sums[place, 0], values[row]
        after = before + value
        taken = after - before
        sums[place, 0] = after
        sums[place, 1] += (before - (after - taken)) + (value - taken)
