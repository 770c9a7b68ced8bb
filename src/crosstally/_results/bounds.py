"""The ends of intervals, and the ends of the scale that values lie on."""

from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Floats


class Bounds(NamedTuple):
    low: Floats
    high: Floats
    method: str


class Scale(NamedTuple):
    """What the averaged values can be. The ends may have an entry for each of several subjects."""

    low: Any
    high: Any
    is_bounded: bool = False  # Whether those are the ends of a scale, or only the furthest seen.
    is_binary: bool = False
    is_difference: bool = False

    @property
    def is_share(self) -> bool:
        return self.is_bounded and not self.is_difference

    def ends(self, groups: int) -> tuple[Floats, Floats]:
        """For each of so many groups, of which every subject has the same number."""
        low, high = np.atleast_1d(self.low, self.high)
        return low.repeat(groups // len(low)), high.repeat(groups // len(high))
