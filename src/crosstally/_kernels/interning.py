"""Number the distinct values of a column, in the order in which they first occur."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crosstally._kernels.jit import Array, Codes, kernel

# The table starts small enough for the fastest cache, and a pass that fills it starts again.
_FIRST_TABLE_BITS = 12
_GROWTH_BITS = 5
_BLOCK = 256
# Values are nearby if a table of their range has at most this many places beyond one a row.
_NEARBY_SLACK = 256
_CACHED_KEYS = 1 << 13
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
    ranks, distinct = np.empty(len(values), np.int64), np.empty_like(values)
    if found := _rank_nearby(values, ranks, distinct):
        return ranks, distinct[:found].copy()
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
def _rank_nearby(values: Array, ranks: Codes, distinct: Array) -> int:
    """How many distinct values there are, or 0 if they are too far apart to each have a place."""
    if not len(values):
        return 0
    for row in range(len(values)):
        ranks[row] = values[row]  # A copy, which no other thread can change under the table.
    low = high = ranks[0]
    for value in ranks:
        low, high = min(low, value), max(high, value)
    if _u64(high) - _u64(low) >= _u64(len(values) + _NEARBY_SLACK):
        return 0
    rank_at, found = np.zeros(high - low + 1, np.int64), 0
    for value in ranks:
        rank_at[value - low] = 1
    for place in range(len(rank_at)):
        if rank_at[place]:
            rank_at[place], distinct[found] = found, low + place
            found += 1
    for row in range(len(ranks)):
        ranks[row] = rank_at[ranks[row] - low]
    return found


@kernel
def _mixed(word: Any) -> Any:
    word *= _SCRAMBLE
    return (word ^ (word >> _u64(32))) * _SCRAMBLE


@kernel
def _intern_integers(
    values: Array, table: Array, shift: int, keys: Array, first_rows: Codes, codes: Codes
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
def _describe(offsets: Array, data: Array, shift: int, keys: Array, slots: Codes) -> None:
    """A string's key is its first eight bytes, its last eight and its length."""
    for row in range(len(offsets) - 1):
        start, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
        length = _u64(end - start)
        if start + 8 <= len(data):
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
        keys[0, row], keys[1, row], keys[2, row] = head, tail, length
        slots[row] = _mixed(digest) >> _u64(shift)


@kernel
def _middles_differ(data: Array, start: int, other: int, length: Any) -> Any:
    differs = _u64(0)
    for step in range(8, length - 8, 8):
        differs |= _word(data, start + step) ^ _word(data, other + step)
    return differs


@kernel
def _intern_bytes(
    offsets: Array,
    data: Array,
    table: Array,
    shift: int,
    keys: Array,
    first_rows: Codes,
    codes: Codes,
) -> int:
    found, known = 0, keys.reshape(-1)
    new, slots = np.empty((3, _BLOCK), np.uint64), np.empty(_BLOCK, np.uint64)
    for first in range(0, len(codes), _BLOCK):
        rows = min(_BLOCK, len(codes) - first)
        _describe(offsets[first : first + rows + 1], data, shift, new, slots)
        # These loads do not wait for each other, so a large table's cache misses overlap.
        for at in range(rows if found > _CACHED_KEYS else 0):
            codes[first + at] = known[_u64(3 * max(table[slots[at]] - 1, 0))]
        for at in range(rows):
            head, tail, length, slot = new[0, at], new[1, at], new[2, at], slots[at]
            entry = np.int64(table[slot])
            while entry:
                key = _u64(3 * (entry - 1))
                differs = (known[key] ^ head) | (known[key + _u64(1)] ^ tail)
                differs |= known[key + _u64(2)] ^ length
                if length > 16 and not differs:
                    own, other = offsets[first + at], offsets[first_rows[entry - 1]]
                    differs = _middles_differ(data, own, other, np.int64(length))
                if not differs:
                    break
                slot = (slot + _u64(1)) & _u64(len(table) - 1)
                entry = np.int64(table[slot])
            if not entry:
                if found == len(keys):
                    return -1
                keys[found, 0], keys[found, 1], keys[found, 2] = head, tail, length
                first_rows[found] = first + at
                found += 1
                table[slot], entry = found, np.int64(found)
            codes[_u64(first + at)] = entry - 1
    return found


@kernel
def are_single_bytes(offsets: Array) -> bool:
    others = 0
    for row in range(len(offsets) - 1):
        others |= (offsets[row + 1] - offsets[row]) ^ 1
    return others == 0


@kernel
def row_digests(words: Array) -> Array:
    """A hash of each row of a matrix of unsigned integers."""
    digests = np.empty(len(words), np.uint64)
    for row in range(len(words)):
        digest = _u64(0)
        for column in range(words.shape[1]):
            word = _u64(words[row, column])
            digest += (word ^ (word >> _u64(29))) * _u64(2 * column + 1)
        digests[row] = _mixed(digest)
    return digests
