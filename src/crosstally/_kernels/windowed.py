"""Count two or three columns of nearby integers in one read of memory.

A sample suggests a window of values. Each block of rows is packed into cell numbers while its range
is checked, and is then counted from the cache.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from crosstally._arrays import Array, Codes
from crosstally._kernels.jit import kernel

# For each column, its lowest value and how many values there is room for.
_Window: TypeAlias = tuple[tuple[int, int], ...]

_BLOCK = 4096
_SAMPLE = 1024
_MOST_CELLS = 1 << 16
# Up to this many cells, one vectorised comparison for each cell beats indexing a table.
_COMPARED_CELLS = 20
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def count_in_window(columns: Sequence[Array]) -> Array | None:
    """A row for each column's values in the cells that occur, and then a row of their counts.

    None if the values are too far apart.
    """
    rows = len(columns[0])
    if not rows or len(columns) not in (2, 3):
        return None
    # Unsigned differences wrap, so one comparison checks both ends of a window.
    *leading, first, second = [column.view(_UNSIGNED[column.itemsize]) for column in columns]
    for step in (rows // _SAMPLE + 1, 1):
        window = tuple([_reach(column, step) for column in columns])
        cells = math.prod([span for _, span in window])
        if not 0 < cells <= min(_MOST_CELLS, 64 * rows):
            return None
        table = np.zeros(cells, np.int64)
        if cells <= _COMPARED_CELLS and not leading:
            fits = _compare(first, second, window, table, np.empty(min(rows, _BLOCK), np.uint8))
        else:
            groups, buffer = leading[0] if leading else None, np.empty(min(rows, _BLOCK), np.uint16)
            # Four private tables, since a run of one cell would stall on a single counter.
            private = np.zeros((4, cells + 16), np.uint32)
            fits = _index(groups, first, second, window, table, buffer, private)
        if fits:
            occurring = np.empty((len(window) + 1, np.count_nonzero(table)), np.int64)
            _list_occurring(table, window, occurring)
            return occurring
    return None


@kernel
def _reach(column: Array, step: int) -> tuple[int, int]:
    """The lowest of every `step`-th value, and the span up to the highest: 0 if it is too wide."""
    low = high = np.int64(column[0])
    if step == 1:
        for row in range(len(column)):
            low, high = min(low, np.int64(column[row])), max(high, np.int64(column[row]))
    else:
        for row in range(0, len(column), step):
            low, high = min(low, np.int64(column[row])), max(high, np.int64(column[row]))
    is_narrow = np.uint64(high) - np.uint64(low) < _MOST_CELLS
    return int(low), int(high - low + 1) if is_narrow else 0


@kernel
def _pack(first: Codes, second: Codes, window: _Window, cells: Array) -> bool:
    """Whether every row is inside the window. Arithmetic stays narrow so that it vectorises."""
    a_type, b_type, cell_type = first.dtype.type, second.dtype.type, cells.dtype.type
    low_a, low_b, stride = (
        a_type(np.int64(window[-2][0])),
        b_type(np.int64(window[-1][0])),
        cell_type(window[-1][1]),
    )
    most_a, most_b = a_type(0), b_type(0)
    for row in range(len(first)):
        a, b = a_type(first[row] - low_a), b_type(second[row] - low_b)
        most_a, most_b = max(most_a, a), max(most_b, b)
        cells[row] = cell_type(a) * stride + cell_type(b)
    return bool(most_a < np.uint64(window[-2][1]) and most_b < np.uint64(window[-1][1]))


@kernel
def _pack_groups(groups: Codes, window: _Window, cells: Array) -> bool:
    kind = groups.dtype.type
    low, most, stride = (
        kind(np.int64(window[0][0])),
        kind(0),
        np.uint16(window[-2][1] * window[-1][1]),
    )
    for row in range(len(groups)):
        group = kind(groups[row] - low)
        most = max(most, group)
        cells[row] += np.uint16(group) * stride
    return bool(most < np.uint64(window[0][1]))


@kernel
def _compare(first: Codes, second: Codes, window: _Window, table: Array, buffer: Array) -> bool:
    for start in range(0, len(first), _BLOCK):
        end = min(start + _BLOCK, len(first))
        if not _pack(first[start:end], second[start:end], window, buffer):
            return False
        table[0] += end - start
        for cell in range(1, len(table)):
            wanted = np.uint8(cell)
            matches: Any = np.uint16(0)
            for row in range(end - start):
                matches = np.uint16(matches + np.uint16(buffer[row] == wanted))
            table[cell] += matches
            table[0] -= matches
    return True


@kernel
def _index(
    groups: Codes | None,
    first: Codes,
    second: Codes,
    window: _Window,
    table: Array,
    buffer: Array,
    private: Array,
) -> bool:
    for start in range(0, len(first), _BLOCK):
        end = min(start + _BLOCK, len(first))
        if not _pack(first[start:end], second[start:end], window, buffer):
            return False
        if groups is not None and not _pack_groups(groups[start:end], window, buffer):
            return False
        for quad in range((end - start) // 4):
            for lane in range(4):
                private[lane, buffer[4 * quad + lane]] += 1
        for row in range((end - start) // 4 * 4, end - start):
            table[buffer[row]] += 1
    for lane in range(4):
        for cell in range(len(table)):
            table[cell] += private[lane, cell]
    return True


@kernel
def _list_occurring(table: Array, window: _Window, cells: Array) -> None:
    n_cells = 0
    for cell in range(len(table)):
        if table[cell]:
            rest = cell
            for column in range(len(window) - 1, -1, -1):
                low, span = window[column]
                rest, cells[column, n_cells] = rest // span, low + rest % span
            cells[len(window), n_cells] = table[cell]
            n_cells += 1
