"""Select and sort strings, where string i is `data[offsets[i]:offsets[i + 1]]`."""

import numpy as np

from crosstally._arrays import Array, Codes
from crosstally._kernels.instructions import STRIDE, copy_stride
from crosstally._kernels.jit import kernel, unsigned

_MOST_BYTES = (1 << 31) - 1


def take_strings(offsets: Array, data: Array, rows: Codes) -> tuple[Array, Array] | None:
    """The offsets and bytes of these rows. None if 32-bit offsets cannot hold them."""
    rows = np.ascontiguousarray(rows, np.int32)
    taken_offsets = np.empty(len(rows) + 1, np.int32)
    size = _taken_offsets(offsets, rows, taken_offsets)
    if size < 0:
        raise IndexError("a row to take is out of range")
    if size > _MOST_BYTES:
        return None
    taken = np.empty(size + STRIDE, np.uint8)
    _copy_strings(offsets, data, rows, taken_offsets, taken)
    return taken_offsets, taken[:size]


@kernel
def _taken_offsets(offsets: Array, rows: Codes, taken_offsets: Codes) -> int:
    """The number of bytes in all, or -1 if a row is out of range."""
    taken_offsets[0] = size = 0
    for at in range(len(rows)):
        row = unsigned(rows[at])
        if row >= unsigned(len(offsets) - 1):
            return -1
        size += offsets[row + unsigned(1)] - offsets[row]
        taken_offsets[unsigned(at + 1)] = size
    return size


@kernel
def _copy_strings(
    offsets: Array, data: Array, rows: Codes, taken_offsets: Codes, taken: Array
) -> None:
    for at in range(len(rows)):
        source, target = np.int64(offsets[unsigned(rows[at])]), np.int64(taken_offsets[at])
        length = taken_offsets[unsigned(at + 1)] - target
        if source + length + STRIDE <= len(data):
            # What is copied past the string's end is overwritten by the next string.
            copy_stride(data, source, taken, target)
            for byte in range(STRIDE, length, STRIDE):
                copy_stride(data, source + byte, taken, target + byte)
        else:
            for byte in range(length):
                taken[unsigned(target + byte)] = data[unsigned(source + byte)]


def sorting_words(offsets: Array, data: Array) -> Array:
    """For each string, a number that never falls as the strings rise in the order of their bytes.

    It holds the eight bytes after the prefix that all the strings share.
    """
    words = np.empty(len(offsets) - 1, np.uint64)
    _sorting_words(offsets, data, words)
    return words


@kernel
def _sorting_words(offsets: Array, data: Array, words: Array) -> None:
    shared = offsets[1] - offsets[0] if len(words) else 0
    for row in range(1, len(words)):
        shared = min(shared, offsets[row + 1] - offsets[row])
        for byte in range(shared):
            if data[unsigned(offsets[row] + byte)] != data[unsigned(offsets[0] + byte)]:
                shared = byte
                break
    for row in range(len(words)):
        start, end = offsets[row] + shared, offsets[row + 1]
        word = unsigned(0)
        for at in range(start, start + 8):
            word = word << unsigned(8) | unsigned(data[unsigned(at)] if at < end else 0)
        words[row] = word
