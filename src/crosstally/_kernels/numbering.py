"""Give each row one small number that stands for its values in several integer columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Array, Codes, Mask
from crosstally._kernels.interning import rank_integers
from crosstally._kernels.jit import kernel

# A table with a place for every possible key is used while it has at most this many places a row.
_DENSE_PLACES_PER_ROW = 8
_WIDEST_KEY = 1 << 62
_MANY_CODES = 1 << 19


class _Digit(NamedTuple):
    """How one column went into the number."""

    low: int
    span: int
    values: Array | None  # Set if the column was replaced by its ranks.
    earlier: Array | None  # Set if the number so far was replaced by its ranks.


class Numbering:
    """Encode several integer columns as one mixed-radix number for each row.

    `ids[row]` lies in `range(size)`, and ids sort as the rows' keys do. Some ids may be unused.
    """

    def __init__(self, columns: Sequence[Array], most_places: int | None = None) -> None:
        rows = len(columns[0])
        if most_places is None:
            most_places = _DENSE_PLACES_PER_ROW * (rows + 64)
        self.ids: Codes = np.zeros(rows, np.int32)
        self.size = 1
        self._digits = [self._append(column, most_places) for column in columns]
        self._packed = self._compact() if self.size > most_places else None

    def occurring(self) -> Array:
        """The ids that some row has, in ascending order."""
        return self._occurs().nonzero()[0]

    def count(self) -> int:
        return int(np.count_nonzero(self._occurs()))

    def _occurs(self) -> Mask:
        occurs = np.zeros(self.size, np.bool_)
        _mark(self.ids, occurs)
        return occurs

    def keys(self, ids: Codes) -> list[Array]:
        """The columns' values that these ids stand for."""
        kind: Any = np.int32 if self.size < 1 << 31 and self._packed is None else np.int64
        rest: Codes = (ids if self._packed is None else self._packed[ids]).astype(kind)
        keys = []
        for at, (low, span, values, earlier) in reversed(list(enumerate(self._digits))):
            digit = rest  # Of the first column, once the others have been divided out.
            if at:
                rest = rest // span  # NumPy divides a whole array by one number without dividing.
                _subtract_multiple(digit, rest, span)
            if values is not None:
                digit = values[digit].astype(np.int64, copy=False)
            elif low:
                digit = np.add(digit, low, dtype=np.int64)
            keys.append(digit)
            if at and earlier is not None:
                rest = earlier[rest].astype(np.int64, copy=False)
        return keys[::-1]

    def _append(self, column: Array, most_places: int) -> _Digit:
        low, high = (int(column.min()), int(column.max())) if len(column) else (0, 0)
        span, values = high - low + 1, None
        if span > most_places and len(column):
            column, values = rank_integers(column)
            low, span = 0, len(values)
        earlier = self._compact() if self.size * span > _WIDEST_KEY else None
        self.size *= span
        if self.size >= 1 << 31:
            self.ids = self.ids.astype(np.int64, copy=False)
        _append_digit(self.ids, span, column, low)
        return _Digit(low, span, values, earlier)

    def _compact(self) -> Array:
        self.ids, packed = rank_integers(self.ids)
        self.size = len(packed)
        return packed


def distinct_rows(columns: Sequence[Array]) -> tuple[Array, list[Array]]:
    """Each row's rank among the distinct keys, and those keys in ascending order."""
    numbering = Numbering(columns)
    occurring = numbering.occurring()
    if len(occurring) == numbering.size:
        return numbering.ids.astype(np.int32, copy=False), numbering.keys(occurring)
    rank = np.empty(numbering.size, np.int32)
    rank[occurring] = np.arange(len(occurring))
    return recoded(rank, numbering.ids), numbering.keys(occurring)


@kernel
def _mark(ids: Codes, occurs: Mask) -> None:
    """Mark the ids that occur, stopping as soon as every id has been seen."""
    unseen = len(occurs)
    for row in range(len(ids)):
        place = np.uint64(ids[row])
        if place < np.uint64(len(occurs)):
            unseen -= not occurs[place]
            occurs[place] = True
        if not unseen:
            return


@kernel
def _append_digit(ids: Codes, span: int, column: Array, low: int) -> None:
    for row in range(len(ids)):
        ids[row] = ids[row] * span + (np.int64(column[row]) - low)


@kernel
def _subtract_multiple(numbers: Codes, factors: Codes, span: int) -> None:
    for row in range(len(numbers)):
        numbers[row] -= factors[row] * span


def recoded(table: Array, codes: Codes, out: Array | None = None) -> Array:
    """`table[codes]`. NumPy would first copy all the codes to its own type of index."""
    if len(codes) < _MANY_CODES:
        return table.take(codes, out=out)
    out = np.empty(len(codes), table.dtype) if out is None else out
    _recode(table, codes, out)
    return out


@kernel
def _recode(table: Array, codes: Codes, out: Array) -> None:
    for row in range(len(codes)):
        out[row] = table[codes[row]]
