"""Find byte strings among millions of others.

An entry of the table is the top half of a string's hash, and below it the string's row plus one.
Each step of a search misses the cache, so it is begun for a block of rows before any is waited for.
"""

from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes, Mask
from crosstally._kernels.instructions import prefetch, word_at
from crosstally._kernels.jit import kernel, step

_BLOCK = 64
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
_u64: Any = np.uint64


def hash_strings(offsets: Codes, data: Array) -> Array:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    _hash_strings(offsets, data, hashes)
    return hashes


@kernel
def _hash_strings(offsets: Codes, data: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        start, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
        digest = _u64(end - start)
        if end - start < 8:
            for at in range(start, end):
                digest = digest << _u64(8) | _u64(data[_u64(at)])
        else:
            for at in range(start, end - 8, 8):
                digest = _mixed(digest + word_at(data, at))
            digest += word_at(data, end - 8)
        hashes[row] = _mixed(_mixed(digest))


@kernel
def insert(hashes: Array, is_key: Mask, offsets: Codes, data: Array, table: Array) -> int:
    """Add the strings to the table. Return the first row that repeats a string, or -1."""
    last = _u64(len(table) - 1)
    for row in range(len(hashes)):
        prefetch(table, hashes[min(row + _BLOCK // 4, len(hashes) - 1)] & last)
        if not is_key[row]:
            continue
        tag, slot = hashes[row] >> _HALF, hashes[row] & last
        while table[slot]:
            other = np.int64(table[slot] & _LOW_HALF) - 1
            if table[slot] >> _HALF == tag and _are_equal(offsets, data, row, offsets, data, other):
                return row
            slot = (slot + _u64(1)) & last
        table[slot] = tag << _HALF | _u64(row + 1)
    return -1


def find(
    hashes: Array,
    offsets: Codes,
    data: Array,
    table: Array,
    their_offsets: Codes,
    their_data: Array,
) -> Codes:
    """For each string, the row of the table's that equals it, or -1."""
    rows, slots = np.empty(len(hashes), np.int64), np.empty(_BLOCK, np.uint64)
    _find(hashes, offsets, data, table, their_offsets, their_data, rows, slots)
    return rows


@kernel
def _find(
    hashes: Array,
    offsets: Codes,
    data: Array,
    table: Array,
    their_offsets: Codes,
    their_data: Array,
    rows: Codes,
    slots: Array,
) -> None:
    last = _u64(len(table) - 1)
    for first in range(0, len(hashes), _BLOCK):
        end = min(first + _BLOCK, len(hashes))
        for row in range(first, end):
            prefetch(table, hashes[row] & last)
        for row in range(first, end):
            slots[row - first] = slot = _next_with_tag(table, hashes[row], hashes[row] & last)
            rows[row] = np.int64(table[slot] & _LOW_HALF) - 1
            prefetch(their_offsets, rows[row])
        for row in range(first, end):
            prefetch(their_data, their_offsets[max(rows[row], 0)])
        for row in range(first, end):
            slot = slots[row - first]
            while rows[row] >= 0 and not _are_equal(
                offsets, data, row, their_offsets, their_data, rows[row]
            ):
                slot = _next_with_tag(table, hashes[row], (slot + _u64(1)) & last)
                rows[row] = np.int64(table[slot] & _LOW_HALF) - 1


@step
def _mixed(word: Any) -> Any:
    word *= _SCRAMBLE
    return word ^ (word >> _HALF)


@step
def _next_with_tag(table: Array, digest: Any, slot: Any) -> Any:
    """The first slot from `slot` on that is empty or has the top half of `digest`."""
    while table[slot] and table[slot] >> _HALF != digest >> _HALF:
        slot = (slot + _u64(1)) & _u64(len(table) - 1)
    return slot


@step
def _are_equal(
    offsets: Codes, data: Array, row: int, others: Codes, other_data: Array, other: Any
) -> bool:
    start, other_start = np.int64(offsets[row]), np.int64(others[other])
    length = offsets[row + 1] - start
    if length != others[other + 1] - other_start:
        return False
    differs = _u64(0)
    if length < 8:
        for at in range(length):
            differs |= _u64(data[_u64(start + at)] ^ other_data[_u64(other_start + at)])
    else:
        for at in range(0, length, 8):
            part = min(at, length - 8)
            differs |= word_at(data, start + part) ^ word_at(other_data, other_start + part)
    return bool(differs == 0)
