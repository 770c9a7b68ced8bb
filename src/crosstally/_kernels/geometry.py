"""Passes over feature rows: sums around anchors, and distances to centroids.

A centroid is an anchor plus an offset. The anchor is subtracted first and the offset second, since
adding the two would round away the digits of data that lies far from zero.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosstally._kernels.jit import Array, kernel, reordering_kernel

# Sums of squares outside this range have overflowed or lost digits, and are redone with scaling.
_SAFE_SQUARES = (1e-280, 1e280)
_UNROLLED_WIDTH = 12
_u64: Any = np.uint64


def anchored_sums(features: Array, ids: Array, size: int) -> tuple[Array, Array, Array]:
    """For each id: its number of rows, its first row, and the sum of its rows less that one."""
    sizes = np.zeros(size, np.int64)
    anchors = np.zeros((size, features.shape[1]), features.dtype)
    sums = np.zeros(anchors.shape)
    _anchored_sums(features, _width(features), ids, sizes, anchors, sums)
    return sizes, anchors.astype(np.float64, copy=False), sums


def merge_anchored_sums(
    parts: Sequence[tuple[Array, Array, Array]], ids: Array, size: int
) -> tuple[Array, Array, Array]:
    """`ids` runs through the entries of all the parts."""
    shape = (size, parts[0][1].shape[1])
    merged = np.zeros(size, np.int64), np.zeros(shape), np.zeros(shape)
    for sizes, anchors, sums in parts:
        _merge_anchored_sums(sizes, anchors, sums, ids[: len(sizes)], *merged)
        ids = ids[len(sizes) :]
    return merged


def centroid_distances(
    features: Array, ids: Array, centroid_of: Array, anchors: Array, offsets: Array
) -> Array:
    """Each row's Euclidean distance to the centroid at `centroid_of[id]`."""
    distances = np.empty(len(features))
    _squared_distances(features, _width(features), ids, centroid_of, anchors, offsets, distances)
    if not _take_roots(distances):
        _redo_unsafe(features, centroid_of.take(ids), anchors, offsets, distances)
    return distances


def _width(features: Array) -> tuple[int, ...]:
    """A tuple's length is part of its type, so narrow rows get loops of a fixed length."""
    return (0,) * features.shape[1] if features.shape[1] <= _UNROLLED_WIDTH else ()


@kernel
def _anchored_sums(
    features: Array, width: tuple[int, ...], ids: Array, sizes: Array, anchors: Array, sums: Array
) -> None:
    columns = len(width) if len(width) else features.shape[1]
    for row in range(len(features)):
        place = _u64(ids[row])
        if place >= _u64(len(sizes)):
            raise IndexError("the assignments changed while they were being read")
        if sizes[place] == 0:
            for column in range(columns):
                anchors[place, column] = features[row, column]
        sizes[place] += 1
        for column in range(columns):
            sums[place, column] += np.float64(features[row, column]) - anchors[place, column]


@kernel
def _merge_anchored_sums(
    sizes: Array,
    anchors: Array,
    sums: Array,
    ids: Array,
    merged_sizes: Array,
    merged_anchors: Array,
    merged_sums: Array,
) -> None:
    for row in range(len(ids)):
        place = ids[row]
        if merged_sizes[place] == 0:
            for column in range(anchors.shape[1]):
                merged_anchors[place, column] = anchors[row, column]
        merged_sizes[place] += sizes[row]
        for column in range(anchors.shape[1]):
            shift = anchors[row, column] - merged_anchors[place, column]
            merged_sums[place, column] += sizes[row] * shift + sums[row, column]


@kernel
def _gap(value: float, anchor: float, offset: float) -> Any:
    # A kernel of its own, so that a reordering caller cannot add the anchor and offset first.
    return (np.float64(value) - anchor) - offset


@reordering_kernel
def _squared_distances(
    features: Array,
    width: tuple[int, ...],
    ids: Array,
    centroid_of: Array,
    anchors: Array,
    offsets: Array,
    out: Array,
) -> None:
    columns = len(width) if len(width) else features.shape[1]
    for row in range(len(features)):
        if _u64(ids[row]) >= _u64(len(centroid_of)):
            raise IndexError("the assignments changed while they were being read")
        place, total = _u64(centroid_of[_u64(ids[row])]), 0.0
        for column in range(columns):
            gap = _gap(features[row, column], anchors[place, column], offsets[place, column])
            total += gap * gap
        out[row] = total


@kernel
def _take_roots(squares: Array) -> bool:
    """Unsafe squares become -1. Returns whether all were safe."""
    unsafe = 0
    for row in range(len(squares)):
        safe = (squares[row] > _SAFE_SQUARES[0]) & (squares[row] < _SAFE_SQUARES[1])
        squares[row] = np.sqrt(squares[row]) if safe else -1.0
        unsafe += not safe
    return unsafe == 0


@kernel
def _redo_unsafe(features: Array, ids: Array, anchors: Array, offsets: Array, out: Array) -> None:
    for row in range(len(features)):
        if out[row] < 0:
            place, length = ids[row], 0.0
            for column in range(features.shape[1]):
                gap = _gap(features[row, column], anchors[place, column], offsets[place, column])
                if gap != 0:
                    length = np.hypot(length, gap)
            out[row] = length
