"""Each feature's mean and standard deviation, and the features in those units."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crosstally._arrays import Floats, Mask
from crosstally._encoding.coded import Coded
from crosstally._encoding.numeric import TOO_LARGE
from crosstally._errors import InputError, InputWarning, listing, shown, warn
from crosstally._kernels.spreads import add_features
from crosstally._tallies.centroids import CentroidSums
from crosstally._tallies.keys import Keys
from crosstally._tallies.moments import Moments

_NEARLY_ALL = 0.95
_CLEARLY_EXPLAINED = 0.25  # A share of variance between clusters that chance seldom gives.
_LARGEST = 1e140  # Beyond it, squares could overflow in a merge.


def feature_moments(features: Floats, splits: Keys, is_needed: bool) -> Moments:
    """The moments of each feature in each split. Overflow is an error only if `is_needed`."""
    ids, keys, count = splits.distinct(len(features))
    rows, sums = np.zeros(count, np.int64), np.zeros((3, count, features.shape[1]))
    add_features(features, ids, rows, *sums)
    linear_sums, squared_sums = sums[:2], sums[2]
    if not (
        abs(linear_sums).max(initial=0) < _LARGEST and squared_sums.max(initial=0) < _LARGEST**2
    ):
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
        cells = moments.where(chosen)
        by_feature = cells.regrouped(Keys(axes=cells.keys.axes))
        if not len(by_feature):
            return cls(np.zeros(width), np.zeros(width))
        return cls(by_feature.means[:, 0], np.sqrt(by_feature.products[:, 0] / by_feature.rows))

    def of_rows(self, features: Floats) -> Floats:
        """A constant feature becomes 0, which leaves it out of every distance."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self._in_sds(features - self.means)

    def of_centroids(self, centroids: CentroidSums) -> CentroidSums:
        if not len(centroids.sizes):
            return centroids
        return replace(
            centroids, anchors=self.of_rows(centroids.anchors), sums=self._in_sds(centroids.sums)
        )

    def _in_sds(self, deviations: Floats) -> Floats:
        return deviations / np.where(self.sds > 0, self.sds, np.inf)

    def check_constants(self, names: Sequence[str], whole_log: "Scaling") -> None:
        """A feature that is constant in the whole log adds nothing to any distance."""
        if not whole_log.sds.any():
            raise InputError("No feature varies, so none can be standardized.")
        if (unscalable := (self.sds == 0) & (whole_log.sds > 0)).any():
            raise InputError(
                f"{listing(itertools.compress(names, unscalable))} cannot be standardized, being "
                "constant in the --train split but not in the others. List the other columns in "
                "--features."
            )
        if constant := list(itertools.compress(names, self.sds == 0)):
            warn(f"Left out, as constant: {listing(constant)}.", InputWarning)

    def check_scales(self, names: Sequence[str], clusterings: Sequence[CentroidSums]) -> None:
        """Refuse features whose scales do not fit the clusters.

        A method that is given a feature with nearly all the variance divides the rows along it.
        If every clustering follows another feature more, the features may have been standardized.
        """
        if not self.sds.any():
            return
        widest = int(self.sds.argmax())
        share = 1 / np.square(self.sds / self.sds[widest]).sum()
        if share < _NEARLY_ALL:
            return
        explained = [self._explained(sums) for sums in clusterings if len(sums.sizes)]
        if explained and all(x.max() > max(x[widest], _CLEARLY_EXPLAINED) for x in explained):
            raise InputError(
                f"The feature {shown(names[widest])} holds {share:.1%} of the variance, but the "
                "clusters follow other features more. If they were found on standardized "
                "features, add --standardize. If on these, add --no-standardize."
            )

    def _explained(self, centroids: CentroidSums) -> Floats:
        """For each feature, the share of its variance that lies between the clusters."""
        scaled = self.of_centroids(centroids)
        squares = np.square(scaled.anchors + scaled.offsets)
        return np.asarray(np.average(squares, axis=0, weights=scaled.sizes))
