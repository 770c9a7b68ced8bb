"""Declared numeric labels as a scale, to which predictions are rounded."""

import bisect
import itertools
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from crosstally._arrays import Floats, Integers
from crosstally._encoding.labels import Label


class RoundingScale:
    """A number is far outside if it is a step or more beyond an end.

    The step is the gap between that end and the label next to it.
    """

    def __init__(self, labels: Iterable[Any]) -> None:
        self.labels = sorted(labels)
        # In decimals, so that 0.15 is exactly between 0.1 and 0.2.
        exact = [Decimal(str(label + 0)) for label in self.labels]
        gaps = [high - low for low, high in itertools.pairwise(exact)] or [Decimal(1)]
        self._midpoints = [float((low + high) / 2) for low, high in itertools.pairwise(exact)]
        self.low, self.high = float(exact[0]), float(exact[-1])
        self._far_below, self._far_above = float(exact[0] - gaps[0]), float(exact[-1] + gaps[-1])

    def nearest(self, number: float) -> Label:
        """Ties go up."""
        return self.labels[bisect.bisect_right(self._midpoints, number)]  # type: ignore[no-any-return]

    def is_far(self, numbers: Any) -> Any:
        return (numbers <= self._far_below) | (numbers >= self._far_above)

    def bins(self, numbers: Floats) -> Integers:
        """Numbers in one bin round alike, and are alike in being outside the scale, or far outside.

        The edges have the numbers' own precision, so that a float32 0.35 is a tie as well.
        """
        ends = [self._far_below, self.low, *self._midpoints, self.high, self._far_above]
        edges = np.array(ends, numbers.dtype)
        edges[[0, -2]] = np.nextafter(edges[[0, -2]], np.inf)  # These belong to the bin below.
        return np.searchsorted(edges, numbers, "right")
