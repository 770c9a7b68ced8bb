"""The radix sort of scores against NumPy's stable sort."""

import numpy as np
import pytest

from crosstally._kernels.sorting import sort_segments

SCORES = {
    "both signs": lambda random, n: random.normal(size=n),
    "ties": lambda random, n: random.integers(-3, 4, n) / 4,
    "last bits": lambda random, n: 1 - random.integers(0, 300, n) * 2.0**-53,
    "every size": lambda random, n: random.normal(size=n) * 10.0 ** random.integers(-320, 300, n),
    "infinite": lambda random, n: random.choice([-np.inf, -1, 0, 5e-324, np.inf], n),
    "descending": lambda random, n: -np.arange(1.0, n + 1),
}


@pytest.mark.parametrize("make", SCORES.values(), ids=SCORES)
def test_segments_are_sorted_stably(make):
    lengths = [0, 1, 2, 24, 25, 0, 300, 70_000]
    starts = np.cumsum([0, *lengths])
    scores = make(np.random.default_rng(0), starts[-1])
    expected = np.lexsort((scores, np.repeat(np.arange(len(lengths)), lengths)))
    moved, rows = scores.copy(), np.arange(len(scores), dtype=np.int32)
    sort_segments(moved, rows, starts)
    np.testing.assert_array_equal(rows, expected)
    np.testing.assert_array_equal(moved, scores[expected])
