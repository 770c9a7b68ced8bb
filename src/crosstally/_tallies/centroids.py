"""The state of the two passes over clustered rows: centroids, then distances to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._encoding.coded import Coded
from crosstally._encoding.numeric import TOO_LARGE
from crosstally._errors import InputError, shown
from crosstally._kernels import geometry
from crosstally._kernels.counting import count_and_sum_by
from crosstally._kernels.geometry import FeatureBlock
from crosstally._kernels.numbering import Numbering, distinct_rows
from crosstally._tallies.keys import Keys

# Each place holds whole feature rows, so a table keeps only a few places that no cluster uses.
_SPARE_PLACES = 256

# Turns the keys of a batch's clusters into parsed ones, and says which clusters to keep.
ParseKeys = Callable[[Keys], tuple[Keys, Mask]]


class NotFinite(Exception):
    """A batch's sums are not finite. Whoever catches it finds the feature to blame."""


@dataclass
class CentroidSums:
    """For each cluster: its size, an anchor row, and the sum of its rows less that anchor."""

    keys: Keys  # Its one axis is "cluster".
    sizes: Integers
    anchors: Floats
    sums: Floats

    @classmethod
    def empty(cls) -> "CentroidSums":
        nothing = np.empty(0, np.int64)
        return cls(
            Keys(axes={"cluster": Coded(nothing)}), nothing, np.empty((0, 0)), np.empty((0, 0))
        )

    @classmethod
    def from_rows(cls, features: FeatureBlock, keys: Keys, parse_keys: ParseKeys) -> "CentroidSums":
        numbering = Numbering([key.codes for key in keys.columns], _SPARE_PLACES)
        sizes, anchors, sums = geometry.anchored_sums(features, numbering.ids, numbering.size)
        if not np.isfinite(sums).all():
            raise NotFinite
        places = sizes.nonzero()[0]
        parsed, keep = parse_keys(keys.with_codes(numbering.keys(places)))
        centroids = cls(parsed, sizes, anchors, sums)
        if len(places) < len(sizes):
            centroids = cls(parsed, sizes[places], anchors[places], sums[places])
        return centroids if keep.all() else centroids.take(keep)

    @classmethod
    def merge(cls, parts: Sequence["CentroidSums"]) -> "CentroidSums":
        """Add the parts. Entries of one part that are one cluster, such as 4 and 4.0, merge too."""
        parts = [part for part in parts if len(part.sizes)] or parts[:1]
        if len(widths := {part.anchors.shape[1] for part in parts}) > 1:
            raise InputError(f"The batches differ in their number of features: {sorted(widths)}.")
        keys = Keys.concatenate([part.keys for part in parts])
        ids, codes = distinct_rows([key.codes for key in keys.columns])
        sizes, anchors, sums = geometry.merge_anchored_sums(
            [(part.sizes, part.anchors, part.sums) for part in parts], ids, len(codes[0])
        )
        if not np.isfinite(sums).all():
            raise InputError(TOO_LARGE)
        return cls(keys.with_codes(codes), sizes, anchors, sums)

    def __len__(self) -> int:
        return self.anchors.size // 8  # What a merge costs, as a number of cells.

    def take(self, clusters: Codes | Mask | slice) -> "CentroidSums":
        keys = self.keys.take(clusters)
        return CentroidSums(keys, self.sizes[clusters], self.anchors[clusters], self.sums[clusters])

    @property
    def clusters(self) -> Coded:
        return self.keys.axes["cluster"]

    @cached_property
    def offsets(self) -> Array:
        """Each centroid minus its cluster's anchor."""
        offsets: Floats = self.sums / self.sizes[:, None]
        return offsets

    def same_as(self, other: "CentroidSums") -> bool:
        """Whether the clusters and their centres are the same, but for rounding in the sums."""
        if self.anchors.shape != other.anchors.shape or (self.sizes != other.sizes).any():
            return False
        if self.clusters.tolist() != other.clusters.tolist():
            return False
        gaps = (self.anchors - other.anchors) + (self.offsets - other.offsets)
        return bool((np.abs(gaps) <= 1e-12 * (np.abs(self.offsets) + np.abs(other.offsets))).all())

    def find(self, keys: Keys) -> Array:
        """The position of each of these clusters."""
        both = Keys.concatenate([self.keys, keys])
        ids, codes = distinct_rows([key.codes for key in both.columns])
        position = np.full(len(codes[0]), -1)
        position[ids[: len(self.sizes)]] = np.arange(len(self.sizes))
        positions: Array = position[ids[len(self.sizes) :]]
        if (positions < 0).any():
            cluster = keys.axes["cluster"][positions < 0].tolist()[0]
            raise InputError(
                f"The cluster {shown(cluster)} was not in the first pass. "
                "Both passes must see the same rows."
            )
        return positions


@dataclass
class ScatterSums:
    """For each cluster of some centroids: its size, and the q-norm of its rows' distances."""

    sizes: Integers
    norms: Floats
    q: float

    @classmethod
    def empty(cls, centroids: CentroidSums, q: float) -> "ScatterSums":
        return cls(np.zeros_like(centroids.sizes), np.zeros(len(centroids.sizes)), q)

    @classmethod
    def from_rows(
        cls,
        features: FeatureBlock,
        keys: Keys,
        parse_keys: ParseKeys,
        centroids: CentroidSums,
        q: float,
    ) -> "ScatterSums":
        numbering = Numbering([key.codes for key in keys.columns], _SPARE_PLACES)
        places = numbering.occurring()
        parsed, keep = parse_keys(keys.with_codes(numbering.keys(places)))
        places = places[keep]
        if not len(places):
            return cls.empty(centroids, q)
        clusters = centroids.find(parsed.take(keep))
        if (width := geometry.width_of(features)) != centroids.anchors.shape[1]:
            raise InputError(
                f"X has {width} features, but the centroids have {centroids.anchors.shape[1]}."
            )
        # Rows that are left out borrow the first centroid, and their sums are never read.
        centroid_of_place = np.zeros(numbering.size, np.int64)
        centroid_of_place[places] = clusters
        rows = features, numbering.ids, centroid_of_place, centroids.anchors, centroids.offsets
        totals = geometry.distance_sums(*rows) if q == 1 else None
        if totals is None:
            distances = geometry.centroid_distances(*rows)
            totals = _norms_by(numbering.ids, numbering.size, distances, q)
        sizes, norms = totals
        if not np.isfinite(norms).all():
            raise NotFinite
        return cls(*_norms_by(clusters, len(centroids.sizes), norms[places], q, sizes[places]), q)

    @classmethod
    def merge(cls, parts: Sequence["ScatterSums"]) -> "ScatterSums":
        count = len(parts[0].sizes)
        clusters = np.tile(np.arange(count), len(parts))
        sizes = np.concatenate([part.sizes for part in parts])
        norms = np.concatenate([part.norms for part in parts])
        sizes, norms = _norms_by(clusters, count, norms, parts[0].q, sizes)
        if not np.isfinite(norms).all():
            raise InputError(TOO_LARGE)
        return cls(sizes, norms, parts[0].q)

    def __len__(self) -> int:
        return len(self.sizes)

    def spreads(self, centroids: CentroidSums) -> Array:
        """Each cluster's power mean of distances to its centroid: (Σ dᵢ^q / n)^(1/q)."""
        if len(differing := (self.sizes != centroids.sizes).nonzero()[0]):
            at = differing[0]
            raise InputError(
                "The two passes saw different cluster sizes: cluster "
                f"{shown(centroids.clusters.tolist()[at])} had {centroids.sizes[at]:,} rows, and "
                f"then {self.sizes[at]:,}. Both passes must see the same rows."
            )
        spreads: Floats = self.norms / self.sizes ** (1 / self.q)
        return spreads


def _norms_by(
    ids: Codes, size: int, values: Array, q: float, rows: Integers | None = None
) -> tuple[Array, Array]:
    """For each id, its number of rows and the q-norm of its values."""
    with np.errstate(invalid="ignore", over="ignore", under="ignore"):
        if q == 1:
            return count_and_sum_by(ids, size, values, rows)
        # Dividing by the largest value first keeps any power in range.
        largest = np.zeros(size)
        np.maximum.at(largest, ids, values)
        shares = values / np.where(largest == 0, 1.0, largest).take(ids)
        sizes, sums = count_and_sum_by(ids, size, shares**q, rows)
        return sizes, largest * sums ** (1 / q)
