"""Number the distinct values of a column, in the order in which they first occur."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crosstally._kernels.jit import Array, kernel

# The table starts small enough for the fastest cache, and a pass that fills it starts again.
_FIRST_TABLE_BITS = 12
_GROWTH_BITS = 5
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_BYTE_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_u64: Any = np.uint64  # Unsigned indices spare Numba its check for negative ones.


def intern_integers(values: Array) -> tuple[Array, Array]:
    """Each row's code, and each code's first row."""
    return _intern(_intern_integers, len(values), 1, values)


def intern_bytes(offsets: Array, data: Array) -> tuple[Array, Array]:
    """The same for byte strings, where row i is `data[offsets[i]:offsets[i + 1]]`."""
    return _intern(_intern_bytes, len(offsets) - 1, 3, offsets, data)


def rank_integers(values: Array) -> tuple[Array, Array]:
    """Each row's rank among the distinct values, and those values in ascending order."""
    codes, first_rows = intern_integers(values)
    distinct = values[first_rows]
    order = distinct.argsort()
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))
    return rank.take(codes), distinct[order]


def _intern(fill: Callable[..., int], rows: int, words: int, *column: Array) -> tuple[Array, Array]:
    codes = np.empty(rows, np.int32)
    enough_bits = max(rows, 1).bit_length() + 1
    bits = min(_FIRST_TABLE_BITS, enough_bits)
    while True:
        room = 1 << bits - 1
        first_rows = np.empty(room, np.int64)
        keys = np.empty((room, words), np.uint64)
        found = fill(*column, np.zeros(1 << bits, np.int32), 64 - bits, keys, first_rows, codes)
        if found >= 0:
            return codes, first_rows[:found]
        bits = min(bits + _GROWTH_BITS, enough_bits)


@kernel
def _mixed(word: Any) -> Any:
    word *= _SCRAMBLE
    return (word ^ (word >> _u64(32))) * _SCRAMBLE


@kernel
def _intern_integers(
    values: Array, table: Array, shift: int, keys: Array, first_rows: Array, codes: Array
) -> int:
    """Open addressing, where an entry is a code plus one. Returns -1 if the table is too small."""
    found = 0
    for row in range(len(values)):
        value = _u64(values[row])
        slot = _mixed(value) >> _u64(shift)
        while table[slot] and keys[_u64(table[slot] - 1), 0] != value:
            slot = (slot + _u64(1)) & _u64(len(table) - 1)
        if not table[slot]:
            if found == len(keys):
                return -1
            keys[found, 0], first_rows[found] = value, row
            found += 1
            table[slot] = found
        codes[row] = table[slot] - 1
    return found


@kernel
def _word(data: Array, at: Any) -> Any:
    """The eight bytes from `at`, which the compiler reads with one instruction."""
    word = _u64(0)
    for byte in range(8):
        word |= _u64(data[_u64(at) + _u64(byte)]) << _u64(8 * byte)
    return word


@kernel
def _intern_bytes(
    offsets: Array,
    data: Array,
    table: Array,
    shift: int,
    keys: Array,
    first_rows: Array,
    codes: Array,
) -> int:
    """A string's key is its first eight bytes, its last eight and its length."""
    found = 0
    for row in range(len(codes)):
        start, end = np.int64(offsets[_u64(row)]), np.int64(offsets[_u64(row + 1)])
        length = _u64(end - start)
        if start + 8 <= len(data) or length > 8:
            mask = _BYTE_MASKS[min(length, _u64(8))]
            head, tail = _word(data, start) & mask, _word(data, max(start, end - 8)) & mask
        else:
            head = _u64(0)
            for at in range(start, end):
                head |= _u64(data[at]) << _u64(8 * (at - start))
            tail = head
        digest = head * _SCRAMBLE + tail + length
        if length > 16:
            for at in range(start + 8, end - 8, 8):
                digest = _mixed(digest) + _word(data, at)
        slot = _mixed(digest) >> _u64(shift)
        while table[slot]:
            code = _u64(table[slot] - 1)
            differs = (keys[code, 0] ^ head) | (keys[code, 1] ^ tail) | (keys[code, 2] ^ length)
            if length > 16 and not differs:
                other = offsets[first_rows[code]] - start
                for at in range(start + 8, end - 8, 8):
                    differs |= _word(data, at) ^ _word(data, at + other)
            if not differs:
                break
            slot = (slot + _u64(1)) & _u64(len(table) - 1)
        if not table[slot]:
            if found == len(keys):
                return -1
            keys[found, 0], keys[found, 1], keys[found, 2] = head, tail, length
            first_rows[found] = row
            found += 1
            table[slot] = found
        codes[row] = table[slot] - 1
    return found
