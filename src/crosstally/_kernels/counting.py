"""Count the combinations that occur in integer columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers
from crosstally._kernels.jit import kernel
from crosstally._kernels.numbering import Numbering
from crosstally._kernels.windowed import count_in_window

_u64: Any = np.uint64


def count_cells(
    columns: Sequence[Array], rows: Integers | None = None, weights: Floats | None = None
) -> tuple[Sequence[Array], Array, Array | None]:
    """The keys that occur, in ascending order, with each one's row count and weight sum.

    Where `rows` is given, each entry stands for that many rows, so merging is counting again.
    """
    if rows is None and weights is None:
        cells = count_in_window(columns)
        if cells is not None:
            return [cells[at] for at in range(len(columns))], cells[-1], None
    numbering = Numbering(columns)
    if weights is None:
        totals = count_by(numbering.ids, numbering.size, rows)
    else:
        totals, weights = count_and_sum_by(numbering.ids, numbering.size, weights, rows)
    occurring = (totals != 0).nonzero()[0]
    sums = None if weights is None else weights[occurring]
    return numbering.keys(occurring), totals[occurring], sums


def count_by(ids: Codes, size: int, rows: Integers | None = None) -> Integers:
    """The number of rows with each id in `range(size)`."""
    totals = np.zeros(size, np.int64)
    if not _count_by(ids, rows, totals):
        raise IndexError("the input changed while it was being counted")
    return totals


def count_and_sum_by(
    ids: Codes, size: int, values: Array, rows: Integers | None = None
) -> tuple[Array, Array]:
    """The number of rows with each id, and the sum of their values.

    The sums are compensated, so their error does not grow with the number of values.
    """
    totals, sums, compensation = np.zeros(size, np.int64), np.zeros(size), np.zeros(size)
    if not _count_and_sum_by(ids, rows, values, totals, sums, compensation):
        raise IndexError("the input changed while it was being summed")
    return totals, sums + compensation


@kernel
def _count_by(ids: Codes, rows: Integers | None, totals: Integers) -> bool:
    """False if an id is out of range."""
    for row in range(len(ids)):
        place = _u64(ids[row])
        if place >= _u64(len(totals)):
            return False
        totals[place] += 1 if rows is None else rows[row]
    return True


@kernel
def _count_and_sum_by(
    ids: Codes,
    rows: Integers | None,
    values: Array,
    totals: Integers,
    sums: Floats,
    compensation: Floats,
) -> bool:
    """False if an id is out of range."""
    for row in range(len(ids)):
        place = _u64(ids[row])
        if place >= _u64(len(sums)):
            return False
        totals[place] += 1 if rows is None else rows[row]
        before, value = sums[place], values[row]
        after = before + value
        taken = after - before
        sums[place] = after
        compensation[place] += (before - (after - taken)) + (value - taken)
    return True
