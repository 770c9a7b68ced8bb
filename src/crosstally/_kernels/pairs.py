"""Count two columns of nearby integers in one read of memory.

A sample suggests a window of values. Each block of rows is packed into cell numbers while its range
is checked, and is then counted from the cache.
"""

from typing import Any

import numpy as np

from crosstally._kernels.jit import Array, kernel

_BLOCK = 2048
_SAMPLE = 512
_MOST_BITS = 7
# Up to this many cells, one vectorised comparison for each cell beats indexing a table.
_COMPARED_CELLS = 16
_LARGEST = {np.dtype(code): int(np.iinfo(code).max) for code in "bBhHiIq"}


def count_pairs(first: Array, second: Array) -> Array | None:
    """Three rows: the cells' two values and their counts. None if the values are far apart."""
    if not len(first):
        return None
    for step in (len(first) // _SAMPLE + 1, 1):
        low_a, span_a, bits_a = _window(first, step, _LARGEST[first.dtype])
        low_b, span_b, bits_b = _window(second, step, _LARGEST[second.dtype])
        if max(bits_a, bits_b) > _MOST_BITS:
            return None
        table = np.zeros(1 << bits_a + bits_b, np.int64)
        count = _compare if span_a * span_b <= _COMPARED_CELLS and len(table) <= 256 else _index
        if count(first, low_a, span_a, second, low_b, span_b, bits_b, table):
            return _occurring(table, low_a, low_b, bits_b)
    return None


@kernel
def _window(column: Array, step: int, largest: int) -> tuple[int, int, int]:
    """The lowest value, how many values follow it, and the bits that they need."""
    low = high = np.int64(column[0])
    for row in range(0, len(column), step):
        low, high = min(low, np.int64(column[row])), max(high, np.int64(column[row]))
    reach, bits = int(high - low), 0
    if reach < 0 or reach >> _MOST_BITS:  # Negative where the subtraction overflowed.
        return 0, 0, _MOST_BITS + 1
    while reach >> bits:
        bits += 1
    span = reach + 1
    if span > 4:
        # A sample misses rare classes, so take the room that is there, within the type's range.
        span = 1 << bits
    return min(int(low), largest - span + 1), span, bits


@kernel
def _pack(
    first: Array,
    low_a: int,
    span_a: int,
    second: Array,
    low_b: int,
    span_b: int,
    bits_b: int,
    cells: Array,
) -> bool:
    """Whether every row is inside the window. Arithmetic stays narrow so that it vectorises."""
    a_type, b_type, cell_type = first.dtype.type, second.dtype.type, cells.dtype.type
    least_a = most_a = a_type(low_a)
    least_b = most_b = b_type(low_b)
    stride, corner = cell_type(1 << bits_b), cell_type((low_a << bits_b) + low_b)
    for row in range(len(first)):
        a, b = first[row], second[row]
        least_a, most_a = min(least_a, a), max(most_a, a)
        least_b, most_b = min(least_b, b), max(most_b, b)
        cells[row] = cell_type(a) * stride + cell_type(b) - corner
    inside_a = least_a >= low_a and most_a <= low_a + span_a - 1
    return bool(inside_a and least_b >= low_b and most_b <= low_b + span_b - 1)


@kernel
def _matches(cells: Array, wanted: Any) -> Any:
    total: Any = np.uint16(0)
    for row in range(len(cells)):
        total = np.uint16(total + np.uint16(cells[row] == wanted))
    return total


@kernel
def _compare(
    first: Array,
    low_a: int,
    span_a: int,
    second: Array,
    low_b: int,
    span_b: int,
    bits_b: int,
    table: Array,
) -> bool:
    buffer = np.empty(_BLOCK, np.uint8)
    for start in range(0, len(first), _BLOCK):
        end = min(start + _BLOCK, len(first))
        cells = buffer[: end - start]
        if not _pack(
            first[start:end], low_a, span_a, second[start:end], low_b, span_b, bits_b, cells
        ):
            return False
        for a in range(span_a):
            for b in range(span_b):
                table[(a << bits_b) + b] += _matches(cells, np.uint8((a << bits_b) + b))
    return True


@kernel
def _index(
    first: Array,
    low_a: int,
    span_a: int,
    second: Array,
    low_b: int,
    span_b: int,
    bits_b: int,
    table: Array,
) -> bool:
    buffer = np.empty(_BLOCK, np.uint16)
    # Four private tables, since a run of one cell would stall on a single counter.
    private = np.zeros((4, len(table) + 16), np.uint32)
    for start in range(0, len(first), _BLOCK):
        end = min(start + _BLOCK, len(first))
        cells = buffer[: end - start]
        if not _pack(
            first[start:end], low_a, span_a, second[start:end], low_b, span_b, bits_b, cells
        ):
            return False
        for quad in range(len(cells) // 4):
            for lane in range(4):
                private[lane, cells[4 * quad + lane]] += 1
        for row in range(len(cells) // 4 * 4, len(cells)):
            table[cells[row]] += 1
    for lane in range(4):
        for cell in range(len(table)):
            table[cell] += private[lane, cell]
    return True


@kernel
def _occurring(table: Array, low_a: int, low_b: int, bits_b: int) -> Array:
    found = 0
    for cell in range(len(table)):
        found += table[cell] != 0
    cells = np.empty((3, found), np.int64)
    found = 0
    for cell in range(len(table)):
        if table[cell]:
            cells[0, found] = low_a + (cell >> bits_b)
            cells[1, found] = low_b + (cell & ((1 << bits_b) - 1))
            cells[2, found] = table[cell]
            found += 1
    return cells
