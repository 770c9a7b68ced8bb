"""Count the combinations that occur in integer columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers
from crosstally._kernels.jit import kernel
from crosstally._kernels.numbering import Numbering
from crosstally._kernels.windowed import count_in_window

_MANY_PLACES = 1 << 16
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
        occurring, counts = _count_occurring(numbering.ids, numbering.size, rows)
        return numbering.keys(occurring), counts, None
    totals, sums = count_and_sum_by(numbering.ids, numbering.size, weights, rows)
    occurring = (totals != 0).nonzero()[0]
    return numbering.keys(occurring), totals[occurring], sums[occurring]


def _count_occurring(ids: Codes, size: int, rows: Integers | None) -> tuple[Codes, Integers]:
    """The ids that have rows, in ascending order, and the number of rows with each."""
    # A large table's cost is that of its memory, so it is as narrow as the counts allow.
    is_narrow = size > _MANY_PLACES and (len(ids) if rows is None else rows.sum()) < 1 << 31
    totals = count_by(ids, size, rows, np.int32 if is_narrow else np.int64)
    places = np.count_nonzero(totals) + 1
    occurring, counts = np.empty(places, ids.dtype), np.empty(places, np.int64)
    _list_nonzero(totals, occurring, counts)
    return occurring[:-1], counts[:-1]


@kernel
def _list_nonzero(totals: Array, ids: Codes, counts: Integers) -> None:
    """The outputs have a spare place at the end, so that the loop needs no branch."""
    listed = 0
    for place in range(len(totals)):
        ids[_u64(listed)], counts[_u64(listed)] = place, totals[place]
        listed += totals[place] != 0


def count_by(
    ids: Codes, size: int, rows: Integers | None = None, dtype: Any = np.int64
) -> Integers:
    """The number of rows with each id in `range(size)`."""
    totals = np.zeros(size, dtype)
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
