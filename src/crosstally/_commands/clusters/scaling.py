"""Each feature's mean and standard deviation, and the features in those units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crosstally._encoding.coded import Coded
from crosstally._encoding.numeric import TOO_LARGE
from crosstally._errors import InputError, InputWarning, listing, shown, warn
from crosstally._kernels.jit import Floats, Mask
from crosstally._kernels.spreads import add_features
from crosstally._tallies.centroids import CentroidSums
from crosstally._tallies.keys import Keys
from crosstally._tallies.moments import Moments

_NEARLY_ALL = 0.95
_LARGEST = 1e140  # Beyond it, squares could overflow in a merge.


def feature_moments(features: Floats, splits: Keys, is_needed: bool) -> Moments:
    """A cell for each split and feature. Only standardizing is worth an error for huge ones."""
    ids, keys, count = splits.distinct(len(features))
    rows, sums = np.zeros(count, np.int64), np.zeros((3, count, features.shape[1]))
    add_features(features, ids, rows, *sums)
    if not (abs(sums[:2]).max(initial=0) < _LARGEST and sums[2].max(initial=0) < _LARGEST**2):
        if is_needed:
            raise InputError(TOO_LARGE)
        sums[:] = 0
    split, feature = np.indices(sums.shape[1:]).reshape(2, -1)
    anchors, totals, squares = sums.reshape(3, -1, 1)
    squares = np.maximum(squares - totals * (totals / rows[split, None]), 0)
    keys = keys.take(split)._replace(axes={"feature": Coded(feature)})
    return Moments(keys, rows[split], None, anchors, totals, squares)


class Scaling(NamedTuple):
    means: Floats
    sds: Floats  # With the divisor n.

    @classmethod
    def from_cells(cls, moments: Moments, chosen: Mask, width: int) -> "Scaling":
        own = moments.where(chosen)
        if not len(own := own.regrouped(Keys(axes=own.keys.axes))):
            return cls(np.zeros(width), np.zeros(width))
        return cls(own.means[:, 0], np.sqrt(own.products[:, 0] / own.rows))

    def of_rows(self, features: Floats) -> Floats:
        """A constant feature becomes 0, which leaves it out of every distance."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self._of_gaps(features - self.means)

    def of_centroids(self, centroids: CentroidSums) -> CentroidSums:
        if not len(centroids.sizes):
            return centroids
        return replace(
            centroids, anchors=self.of_rows(centroids.anchors), sums=self._of_gaps(centroids.sums)
        )

    def _of_gaps(self, gaps: Floats) -> Floats:
        return gaps / np.where(self.sds > 0, self.sds, np.inf)

    def warn_of_constants(self, names: Sequence[str], where: str) -> None:
        constant = [name for name, sd in zip(names, self.sds, strict=True) if not sd]
        if len(constant) == len(names):
            raise InputError(f"No feature varies{where}, so none can be standardized.")
        if constant:
            warn(f"Left out, as constant{where}: {listing(constant)}.", InputWarning)

    def warn_if_one_dominates(self, names: Sequence[str]) -> None:
        if len(names) > 1 and (largest := self.sds.max()):
            share = 1 / np.square(self.sds / largest).sum()
            if share >= _NEARLY_ALL:
                warn(
                    f"The feature {shown(names[int(self.sds.argmax())])} holds {share:.1%} of the "
                    "variance, so the others hardly count. If the clusters were found on "
                    "standardized features, add --standardize.",
                    InputWarning,
                )
