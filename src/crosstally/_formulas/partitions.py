"""How alike two partitions are, from the cells of their cross table."""

import math
from functools import cached_property

import numpy as np

from crosstally._arrays import Array, Codes, Integers
from crosstally._kernels.chance import expected_information
from crosstally._kernels.counting import count_by

# Up to this many rows, squares of counts fit a 64-bit integer.
_SQUARABLE = 3_000_000_000


class Overlap:
    """The distinct cells that occur. Each side's ids count from 0, and every id occurs."""

    def __init__(self, first: Codes, second: Codes, rows: Integers, shape: tuple[int, int]) -> None:
        self.first, self.second, self.rows, self.shape = first, second, rows, shape

    @cached_property
    def n(self) -> int:
        return int(self.rows.sum())

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        sides = zip((self.first, self.second), self.shape, strict=True)
        first, second = (count_by(ids, size, self.rows) for ids, size in sides)
        return first, second

    def pairs(self) -> tuple[int, int, int, int]:
        """Ordered pairs of rows that are together in neither, the second, the first, and both."""
        exact = np.int64 if self.n < _SQUARABLE else object
        counts = (sizes.astype(exact, copy=False) for sizes in (self.rows, *self.sizes))
        both, first, second = (int(sizes @ sizes) - self.n for sizes in counts)
        return self.n * (self.n - 1) - first - second + both, second - both, first - both, both

    def adjusted_rand(self) -> float:
        """NaN if there is no pair of rows, and else 1 if no pair is in dispute."""
        tn, fp, fn, tp = self.pairs()
        if not (fp or fn):
            return 1.0 if tn or tp else math.nan
        beyond_chance = 2 * (tp * tn - fp * fn)
        return beyond_chance / (beyond_chance + (fp + fn) * (tp + tn + fp + fn))

    def entropies(self) -> tuple[float, float]:
        first, second = (self._information(sizes, self.n / sizes) for sizes in self.sizes)
        return first, second

    def mutual_information(self) -> float:
        first, second = self.sizes
        # In this order, equal partitions give their entropy to the last bit.
        lift = self.rows / first[self.first] * (self.n / second[self.second])
        information = self._information(self.rows, lift)
        return information if min(self.shape) > 1 and information > 2**-52 else 0.0

    def expected_information(self) -> float:
        first, second = (np.unique(sizes, return_counts=True) for sizes in self.sizes)
        return expected_information(*first, *second, float(self.n))

    def _information(self, counts: Integers, lift: Array) -> float:
        return math.fsum((counts * np.log(lift)).tolist()) / max(self.n, 1)
