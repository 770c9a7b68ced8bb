"""Indices of how compact and how separate clusters are."""

import math
import numbers
from typing import NamedTuple

import numpy as np

from crosstally._errors import InputError, shown
from crosstally._kernels.jit import Array
from crosstally._kernels.separation import Separation


class DaviesBouldin(NamedTuple):
    value: float
    coincident: tuple[int, int] | None  # Two clusters with the same centroid, if there are any.


def checked_power(power: object, name: str) -> float:
    if isinstance(power, numbers.Real) and 1 <= float(power) <= math.inf:
        return float(power)
    raise InputError(f"{name} must be a number that is at least 1, not {shown(power)}.")


def check_cluster_count(sizes: Array, what: str) -> None:
    if len(sizes) < 2:
        raise InputError(
            f"Davies-Bouldin needs at least two clusters, but {what} has {len(sizes)}."
        )
    if sizes.max() == 1:
        raise InputError(
            f"Every row is its own cluster in {what}, so Davies-Bouldin means nothing. "
            "Is it an id column?"
        )


def davies_bouldin(separation: Separation, spreads: Array) -> DaviesBouldin:
    worst = separation.worst_ratios(spreads)
    if np.isinf(worst).any():
        cluster = int(worst.argmax())
        return DaviesBouldin(math.inf, (cluster, separation.nearest(cluster)))
    return DaviesBouldin(float(worst.mean()), None)


def calinski_harabasz(sizes: Array, anchors: Array, offsets: Array, spreads: Array) -> float:
    """From root-mean-square spreads. NaN if every row lies on its centroid."""
    centres, n, k = (anchors - anchors[0]) + offsets, sizes.sum(), len(sizes)
    gaps = centres - np.average(centres, axis=0, weights=sizes)
    if not (unit := spreads.max()):
        return math.nan
    between, within = sizes @ np.square(gaps / unit).sum(axis=1), sizes @ np.square(spreads / unit)
    return float(between / (k - 1) / (within / (n - k)))
