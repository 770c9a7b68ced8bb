"""How alike two partitions are, from the cells of their cross table."""

import math
from functools import cached_property

import numpy as np

from crosstally._arrays import Array, Codes, Integers
from crosstally._kernels.chance import expected_information
from crosstally._kernels.counting import count_by

# Up to this many rows, squares of counts fit a 64-bit integer.
_MAX_INT64_ROWS = 3_000_000_000


class Overlap:
    """The cross table of two partitions, as its cells that are not zero.

    Cell k counts `rows[k]` rows in cluster `first[k]` of one partition and `second[k]` of the
    other. Each partition's ids count from 0, and every id occurs. In the formulas, n_ij is a cell's
    count, and a_i and b_j are the sizes of its two clusters.
    """

    def __init__(self, first: Codes, second: Codes, rows: Integers, shape: tuple[int, int]) -> None:
        self.first, self.second, self.rows, self.shape = first, second, rows, shape

    @cached_property
    def n(self) -> int:
        return int(self.rows.sum())

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        """The sizes of the first partition's clusters, and of the second's."""
        partitions = zip((self.first, self.second), self.shape, strict=True)
        first, second = (count_by(ids, size, self.rows) for ids, size in partitions)
        return first, second

    def pairs(self) -> tuple[int, int, int, int]:
        """Ordered pairs of rows that are together in neither, the second, the first, and both."""
        dtype = np.int64 if self.n < _MAX_INT64_ROWS else object
        counts = (sizes.astype(dtype, copy=False) for sizes in (self.rows, *self.sizes))
        both, first, second = (int(sizes @ sizes) - self.n for sizes in counts)
        return self.n * (self.n - 1) - first - second + both, second - both, first - both, both

    def adjusted_rand(self) -> float:
        """2 (TP × TN − FP × FN) / ((TP + FN)(FN + TN) + (TP + FP)(FP + TN)), over pairs of rows.

        The index is NaN if there is no pair, and 1 if the partitions agree on every pair.
        """
        tn, fp, fn, tp = self.pairs()
        if not (fp or fn):
            return 1.0 if tn or tp else math.nan
        beyond_chance = 2 * (tp * tn - fp * fn)
        return beyond_chance / (beyond_chance + (fp + fn) * (tp + tn + fp + fn))

    def entropies(self) -> tuple[float, float]:
        """Σ (a_i / n) ln(n / a_i), and the same for b_j."""
        first, second = (self._information(sizes, self.n / sizes) for sizes in self.sizes)
        return first, second

    def mutual_information(self) -> float:
        """Σ (n_ij / n) ln(n × n_ij / (a_i × b_j))."""
        first, second = self.sizes
        # In this order, equal partitions give their entropy to the last bit.
        ratios = self.rows / first[self.first] * (self.n / second[self.second])
        information = self._information(self.rows, ratios)
        return information if min(self.shape) > 1 and information > 2**-52 else 0.0

    def expected_information(self) -> float:
        """The mean mutual information of random partitions with the same cluster sizes."""
        first, second = (np.unique(sizes, return_counts=True) for sizes in self.sizes)
        return expected_information(*first, *second, float(self.n))

    def _information(self, counts: Integers, ratios: Array) -> float:
        """Σ count × ln(ratio) / n."""
        return math.fsum((counts * np.log(ratios)).tolist()) / max(self.n, 1)
