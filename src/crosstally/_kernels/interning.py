"""Number the distinct values of a column, in the order in which they first occur."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes
from crosstally._kernels.instructions import prefetch, word_at
from crosstally._kernels.jit import kernel, step

# The table starts small enough for the fastest cache, and a pass that fills it starts again.
_FIRST_TABLE_BITS = 12
_GROWTH_BITS = 2
_WORD_TABLE_BITS, _FEW_WORDS = 12, 256
_BLOCK = 128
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
    codes, first_rows = np.empty(len(offsets) - 1, np.int32), np.empty(_FEW_WORDS, np.int64)
    table = np.zeros((3, 1 << _WORD_TABLE_BITS), np.uint64)
    if (n_distinct := _intern_words(offsets, data, table, first_rows, codes)) >= 0:
        return codes, first_rows[:n_distinct]
    return _intern(_intern_bytes, len(offsets) - 1, 3, offsets, data, np.empty(_BLOCK, np.uint64))


def rank_integers(values: Array) -> tuple[Array, Array]:
    """Each row's rank among the distinct values, and those values in ascending order."""
    ranks, distinct = np.empty(len(values), np.int64), np.empty_like(values)
    if n_distinct := _rank_nearby(
        values, ranks, distinct, np.empty(len(values) + _NEARBY_SLACK, np.int64)
    ):
        return ranks, distinct[:n_distinct].copy()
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
        keys = np.empty(room * words, np.uint64)
        n_distinct = fill(
            *column, np.zeros(1 << bits, np.int32), 64 - bits, keys, first_rows, codes
        )
        if n_distinct >= 0:
            return codes, first_rows[:n_distinct]
        # Repeats among the first rows tell about how many values there are. A table that is far
        # too large misses the cache more often.
        seen = int(first_rows[-1]) + 1
        expected = seen * seen // (2 * (seen - room) + 1)
        bits = min(max(bits + _GROWTH_BITS, (3 * expected).bit_length()), enough_bits)


@kernel
def _rank_nearby(values: Array, ranks: Codes, distinct: Array, rank_at: Codes) -> int:
    """How many distinct values there are, or 0 if they are too far apart to each have a place."""
    if not len(values):
        return 0
    for row in range(len(values)):
        ranks[row] = values[row]  # A copy, which no other thread can change under the table.
    low = high = ranks[0]
    for value in ranks:
        low, high = min(low, value), max(high, value)
    if _u64(high) - _u64(low) >= _u64(len(rank_at)):
        return 0
    span, n_distinct = high - low + 1, 0
    for place in range(span):
        rank_at[place] = 0
    for value in ranks:
        rank_at[value - low] = 1
    for place in range(span):
        if rank_at[place]:
            rank_at[place], distinct[n_distinct] = n_distinct, low + place
            n_distinct += 1
    for row in range(len(ranks)):
        ranks[row] = rank_at[ranks[row] - low]
    return n_distinct


@step
def _mixed(word: Any) -> Any:
    word *= _SCRAMBLE
    return (word ^ (word >> _u64(32))) * _SCRAMBLE


@kernel
def _intern_integers(
    values: Array, table: Array, shift: int, keys: Array, first_rows: Codes, codes: Codes
) -> int:
    """Open addressing, where an entry is a code plus one. Returns -1 if the table is too small."""
    n_distinct = 0
    for row in range(len(values)):
        value = _u64(values[row])
        slot = _mixed(value) >> _u64(shift)
        while table[slot] and keys[_u64(table[slot] - 1)] != value:
            slot = (slot + _u64(1)) & _u64(len(table) - 1)
        if not table[slot]:
            if n_distinct == len(keys):
                return -1
            keys[n_distinct], first_rows[n_distinct] = value, row
            n_distinct += 1
            table[slot] = n_distinct
        codes[row] = table[slot] - 1
    return n_distinct


@kernel
def _intern_words(
    offsets: Codes, data: Array, table: Array, first_rows: Codes, codes: Codes
) -> int:
    """For a few strings of at most eight bytes, as most labels are. Otherwise it returns -1.

    The table's rows are a string's bytes, its length plus one, and its code.
    """
    n_distinct, end = 0, np.int64(offsets[0])
    words, sizes, known = table[0], table[1], table[2]
    for row in range(len(codes)):
        start, end = end, np.int64(offsets[_u64(row + 1)])
        size = _u64(end - start + 1)
        if size > _u64(9):
            return -1
        word = _first_word(data, start, end)
        slot = word * _SCRAMBLE >> _u64(64 - _WORD_TABLE_BITS)
        while (words[slot] ^ word) | (sizes[slot] ^ size):
            if sizes[slot]:
                slot = (slot + _u64(1)) & _u64(len(words) - 1)
            elif n_distinct == len(first_rows):
                return -1
            else:
                words[slot], sizes[slot], known[slot], first_rows[n_distinct] = (
                    word,
                    size,
                    n_distinct,
                    row,
                )
                n_distinct += 1
        codes[_u64(row)] = known[slot]
    return n_distinct


@step
def _first_word(data: Array, start: Any, end: Any) -> Any:
    if start + 8 <= len(data):
        return word_at(data, start) & _BYTE_MASKS[min(_u64(end - start), _u64(8))]
    word = _u64(0)
    for at in range(start, end):
        word |= _u64(data[at]) << _u64(8 * (at - start))
    return word


@step
def _describe(data: Array, start: Any, end: Any) -> tuple[Any, Any, Any]:
    """A string's first eight bytes, its last eight, and its hash."""
    length, head = end - start, _first_word(data, start, end)
    tail = word_at(data, end - 8) if length > 8 else head
    digest = head * _SCRAMBLE + tail
    if length > 16:
        for at in range(start + 8, end - 8, 8):
            digest = _mixed(digest) + word_at(data, at)
    return head, tail, (digest ^ (digest >> _u64(32))) * _SCRAMBLE


@step
def _middles_differ(data: Array, start: Any, other: Any, length: Any) -> Any:
    differs = _u64(0)
    for at in range(8, length - 8, 8):
        differs |= word_at(data, start + at) ^ word_at(data, other + at)
    return differs


@kernel
def _intern_bytes(
    offsets: Codes,
    data: Array,
    slots: Array,
    table: Array,
    shift: int,
    keys: Array,
    first_rows: Codes,
    codes: Codes,
) -> int:
    """A key is a string's first eight bytes, its last eight and its length."""
    n_distinct = 0
    for first in range(0, len(codes), _BLOCK):
        last = min(first + _BLOCK, len(codes))
        if (
            n_distinct > _CACHED_KEYS
        ):  # These loads do not wait for each other, so their misses overlap.
            for row in range(first, last):
                start, end = np.int64(offsets[_u64(row)]), np.int64(offsets[_u64(row + 1)])
                slots[row - first] = _describe(data, start, end)[2] >> _u64(shift)
                prefetch(table, slots[row - first])
            for at in range(last - first):
                prefetch(keys, 3 * (table[slots[at]] - 1))
        for row in range(first, last):
            start, end = np.int64(offsets[_u64(row)]), np.int64(offsets[_u64(row + 1)])
            (head, tail, digest), length = _describe(data, start, end), _u64(end - start)
            slot = digest >> _u64(shift)
            entry = np.int64(table[slot])
            while entry:
                key = _u64(3 * (entry - 1))
                differs = (
                    (keys[key] ^ head)
                    | (keys[key + _u64(1)] ^ tail)
                    | (keys[key + _u64(2)] ^ length)
                )
                if length > 16 and not differs:
                    differs = _middles_differ(
                        data, start, offsets[first_rows[entry - 1]], end - start
                    )
                if not differs:
                    break
                slot = (slot + _u64(1)) & _u64(len(table) - 1)
                entry = np.int64(table[slot])
            if not entry:
                if n_distinct == len(first_rows):
                    return -1
                keys[3 * n_distinct], keys[3 * n_distinct + 1], keys[3 * n_distinct + 2] = (
                    head,
                    tail,
                    length,
                )
                first_rows[n_distinct] = row
                n_distinct += 1
                table[slot], entry = n_distinct, np.int64(n_distinct)
            codes[_u64(row)] = entry - 1
    return n_distinct


@kernel
def are_single_bytes(offsets: Array) -> bool:
    others = 0
    for row in range(len(offsets) - 1):
        others |= (offsets[row + 1] - offsets[row]) ^ 1
    return others == 0


def row_digests(words: Array) -> Array:
    """A hash of each row of a matrix of unsigned integers."""
    digests = np.empty(len(words), np.uint64)
    _row_digests(words, digests)
    return digests


@kernel
def _row_digests(words: Array, digests: Array) -> None:
    for row in range(len(words)):
        digest = _u64(0)
        for column in range(words.shape[1]):
            word = _u64(words[row, column])
            digest += (word ^ (word >> _u64(29))) * _u64(2 * column + 1)
        digests[row] = _mixed(digest)
