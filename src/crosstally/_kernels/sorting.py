"""Sort rows by a score, with a radix sort that starts from the most significant digit.

NumPy's `argsort` looks up a score at random for each comparison. Here the scores travel with their
rows. Each digit is taken from the range that its segment spans, so scores that share their leading
bits cost no extra passes.
"""

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers
from crosstally._kernels.jit import kernel, step, unsigned

_DIGIT_BITS = 11
_SHORT_SEGMENT = 24  # Up to this length, insertion is quicker.
_MAGNITUDE = (1 << 63) - 1


def sort_segments(scores: Floats, rows: Codes, starts: Codes) -> None:
    """Sort each segment of both arrays in place, by float64 scores that are not NaN.

    Segment i runs from `starts[i]` to `starts[i + 1]`. Rows with the same bits keep their order.
    """
    longest = int(np.diff(starts).max(initial=0))
    spare = np.empty(longest, np.int64), np.empty(longest, rows.dtype)
    # Segments that wait do not overlap, and none is short.
    waiting = np.empty((longest // (_SHORT_SEGMENT + 1) + 1, 2), np.int64)
    ends = np.empty(1 << _DIGIT_BITS, np.int64)
    _sort_segments(scores.view(np.int64), rows, starts, *spare, ends, waiting, _SHORT_SEGMENT)


@step
def _flip_negatives(keys: Integers, first: int, stop: int) -> None:
    """Turn the bits of floats into integers of the same order, or back."""
    for at in range(first, stop):
        keys[unsigned(at)] ^= (keys[unsigned(at)] >> 63) & _MAGNITUDE


@step
def _insertion_sort(keys: Integers, rows: Codes, first: int, stop: int) -> None:
    for at in range(first + 1, stop):
        key, row, to = keys[unsigned(at)], rows[unsigned(at)], at
        while to > first and keys[unsigned(to - 1)] > key:
            keys[unsigned(to)], rows[unsigned(to)] = keys[unsigned(to - 1)], rows[unsigned(to - 1)]
            to -= 1
        keys[unsigned(to)], rows[unsigned(to)] = key, row


@step
def _distribute(
    keys: Integers, rows: Codes, spare_keys: Integers, spare_rows: Codes, ends: Integers
) -> int:
    """Sort by the leading digit. Return the number of buckets, or 0 if all keys are equal."""
    low = high = keys[0]
    for at in range(len(keys)):
        low, high = min(low, keys[at]), max(high, keys[at])
    if low == high:
        return 0
    span, shift = unsigned(high) - unsigned(low), unsigned(0)
    while span >> shift >= unsigned(min(len(ends), 2 * len(keys))):
        shift += unsigned(1)
    buckets = np.int64(span >> shift) + 1
    for bucket in range(buckets):
        ends[bucket] = 0
    for at in range(len(keys)):
        spare_keys[at], spare_rows[at] = keys[at], rows[at]
        ends[(unsigned(keys[at]) - unsigned(low)) >> shift] += 1
    total = 0
    for bucket in range(buckets):
        ends[bucket], total = total, total + ends[bucket]
    for at in range(len(keys)):
        digit = (unsigned(spare_keys[at]) - unsigned(low)) >> shift
        to = unsigned(ends[digit])
        keys[to], rows[to] = spare_keys[at], spare_rows[at]
        ends[digit] += 1
    return int(buckets)


@kernel
def _sort_segments(
    keys: Integers,
    rows: Codes,
    starts: Codes,
    spare_keys: Integers,
    spare_rows: Codes,
    ends: Integers,
    waiting: Array,
    short: int,
) -> None:
    _flip_negatives(keys, starts[0], starts[-1])
    for segment in range(len(starts) - 1):
        waiting[0, 0], waiting[0, 1], count = starts[segment], starts[segment + 1], 1
        if starts[segment + 1] - starts[segment] <= short:
            _insertion_sort(keys, rows, starts[segment], starts[segment + 1])
            continue
        while count:
            count -= 1
            first, stop = waiting[count, 0], waiting[count, 1]
            buckets = _distribute(keys[first:stop], rows[first:stop], spare_keys, spare_rows, ends)
            # Neighbouring short buckets are sorted in one go, since no key leaves its bucket.
            unsorted = start = first
            for bucket in range(buckets):
                end = first + ends[bucket]
                if end - start > short:
                    _insertion_sort(keys, rows, unsorted, start)
                    waiting[count, 0], waiting[count, 1] = start, end
                    count, unsorted = count + 1, end
                start = end
            _insertion_sort(keys, rows, unsorted, start)
    _flip_negatives(keys, starts[0], starts[-1])
