"""Each class against the rest, straight from two columns of nearby integers.

Most metrics need only these margins. With thousands of classes they fit the cache where the cells
do not, and for a few rows they spare every step of a tally.
"""

import numpy as np

from crosstally._arrays import Codes, Floats, Integers
from crosstally._kernels.jit import kernel, unsigned

# The columns of `margins`. `count_margins` relies on TP being 0 and FN being 1.
_TP, _FN, _FP = range(3)


@kernel
def count_margins(truth: Codes, predicted: Codes, low: int, margins: Integers) -> bool:
    """Add each class's TP, FN and FP. False if a label is outside the table."""
    size = np.uint64(len(margins))
    for row in range(len(truth)):
        t, p = np.uint64(np.int64(truth[row]) - low), np.uint64(np.int64(predicted[row]) - low)
        if t >= size or p >= size:
            return False
        is_wrong = np.int64(t != p)
        margins[t, unsigned(is_wrong)] += 1
        margins[p, _FP] += is_wrong
    return True


def against_rest(margins: Integers) -> Floats:
    """TP, FN, FP, TN and the place in the table, for each class that occurs."""
    counts = np.empty((5, 1, _count_occurring(margins)))
    _against_rest(margins, counts)
    return counts


@kernel
def _count_occurring(margins: Integers) -> int:
    classes = 0
    for place in range(len(margins)):
        classes += margins[place, _TP] + margins[place, _FN] + margins[place, _FP] > 0
    return classes


@kernel
def _against_rest(margins: Integers, counts: Floats) -> None:
    rows = class_index = 0
    for place in range(len(margins)):
        rows += margins[place, _TP] + margins[place, _FN]
    for place in range(len(margins)):
        tp, fn, fp = margins[place, _TP], margins[place, _FN], margins[place, _FP]
        if tp + fn + fp:
            for at, count in enumerate((tp, fn, fp, rows - tp - fn - fp, place)):
                counts[at, 0, class_index] = count
            class_index += 1
