"""Distances between centroids.

Euclidean distances come from rounded centres, a tile at a time. A pair that is close enough for the
rounding to matter is done again from its anchors and offsets, as is every pair for other norms.
"""

from typing import Any

import numpy as np

from crosstally._arrays import Array, Floats
from crosstally._kernels.jit import kernel
from crosstally._kernels.pool import map_in_order, slices

_TILE = 128
# Rounding moves a centre by 1e-16 of its magnitude: 1e-13 of any distance that is kept.
_CLOSE = 1e-3
_SAFE_DISTANCES = (1e-140, 1e140)
# Summing rows leaves errors of this share of a cluster's spread: nearer centroids are the same.
_SAME_CENTROID = 1e-13


class Separation:
    """The Minkowski distances of order `p` between centroids, each an anchor plus an offset."""

    def __init__(self, anchors: Floats, offsets: Floats, p: float, threads: int) -> None:
        count, width = anchors.shape
        self._threads = threads
        self._tiles = slices(count, _TILE)
        self._exact = anchors, offsets, float(p)
        self._centres = np.zeros((count, -(-width // 4) * 4))
        with np.errstate(over="ignore", invalid="ignore"):
            shifted = anchors - anchors[:1]
            self._centres[:, :width] = shifted + offsets
            magnitude = np.sqrt(np.square(np.abs(shifted) + np.abs(offsets)).sum(axis=1))
        self._close = _CLOSE * magnitude

    def matrix(self) -> Array:
        distances = np.zeros((len(self._centres),) * 2)

        def fill(tile: slice) -> None:
            _fill_matrix(*self._tile_arguments(tile), distances, np.empty(tile.stop - tile.start))

        list(map_in_order(fill, self._tiles, self._threads))
        return distances

    def worst_ratios(self, spreads: Floats, if_same: float = np.inf) -> Array:
        """For each cluster i, the largest (spread i + spread j) / distance over the others.

        `if_same` is the ratio of two clusters with the same centroid.
        """

        def up_to(tile: slice) -> Floats:
            part, ratios = np.zeros(tile.stop), np.empty(tile.stop - tile.start)
            _worst_ratios(*self._tile_arguments(tile), spreads, if_same, part, ratios)
            return part

        worst = np.zeros(len(spreads))
        for part in map_in_order(up_to, self._tiles, self._threads):
            np.maximum(worst[: len(part)], part, out=worst[: len(part)])
        return worst

    def nearest(self, cluster: int) -> int:
        others = (other for other in range(len(self._centres)) if other != cluster)
        return min(others, key=lambda other: _exact_distance(*self._exact, cluster, other))

    def _tile_arguments(
        self, tile: slice
    ) -> tuple[Floats, Floats, Floats, Floats, float, Floats, int]:
        columns = np.ascontiguousarray(self._centres[tile].T)
        return self._centres, self._close, *self._exact, columns, tile.start


@kernel
def _exact_distance(anchors: Floats, offsets: Floats, p: float, i: int, j: int) -> Any:
    largest = total = 0.0
    for column in range(anchors.shape[1]):
        gap = (anchors[i, column] - anchors[j, column]) + (offsets[i, column] - offsets[j, column])
        largest, total = max(largest, abs(gap)), total + abs(gap)
    if p == 1 or largest == 0:
        return total
    total = 0.0
    for column in range(anchors.shape[1]):
        gap = (anchors[i, column] - anchors[j, column]) + (offsets[i, column] - offsets[j, column])
        share = abs(gap) / largest
        total += share * share if p == 2 else share**p
    return largest * total ** (1 / p)


@kernel
def _distances_to_tile(
    centres: Floats,
    close: Floats,
    anchors: Floats,
    offsets: Floats,
    p: float,
    tile: Array,
    first: int,
    i: int,
    out: Array,
) -> None:
    """From centroid i to those of the tile, which holds a centre in each column from `first` on."""
    for j in range(len(out)):
        out[j] = 0.0
    for quad in range(len(tile) // 4 if p == 2 else 0):
        at = 4 * quad
        w, x, y, z = centres[i, at], centres[i, at + 1], centres[i, at + 2], centres[i, at + 3]
        for j in range(len(out)):
            a, b = tile[at, j] - w, tile[at + 1, j] - x
            c, d = tile[at + 2, j] - y, tile[at + 3, j] - z
            out[j] += (a * a + b * b) + (c * c + d * d)
    floor, doubtful = close[i] + _SAFE_DISTANCES[0], 0
    for j in range(len(out)):
        distance = np.sqrt(out[j])
        safe = (distance > floor + close[np.uint64(first + j)]) & (distance < _SAFE_DISTANCES[1])
        out[j] = distance if safe else -1.0
        doubtful += not safe
    for j in range(len(out) if doubtful else 0):
        if out[j] < 0:
            out[j] = _exact_distance(anchors, offsets, p, i, first + j)


@kernel
def _fill_matrix(
    centres: Floats,
    close: Floats,
    anchors: Floats,
    offsets: Floats,
    p: float,
    tile: Array,
    first: int,
    matrix: Array,
    distances: Floats,
) -> None:
    for i in range(first + len(distances)):
        _distances_to_tile(centres, close, anchors, offsets, p, tile, first, i, distances)
        for j in range(max(i - first + 1, 0), len(distances)):
            matrix[i, first + j] = matrix[first + j, i] = distances[j]


@kernel
def _worst_ratios(
    centres: Floats,
    close: Floats,
    anchors: Floats,
    offsets: Floats,
    p: float,
    tile: Array,
    first: int,
    spreads: Floats,
    if_same: float,
    worst: Floats,
    ratios: Floats,
) -> None:
    """Over the pairs of a centroid in the tile and one that is not beyond the tile."""
    tile_spreads, tile_worst = spreads[first:], worst[first:]
    # Floats that are not negative sort as their bits do, and an integer maximum vectorises.
    ratio_bits, worst_bits = ratios.view(np.int64), worst.view(np.int64)
    for i in range(len(worst)):
        _distances_to_tile(centres, close, anchors, offsets, p, tile, first, i, ratios)
        spread = spreads[i]
        for j in range(len(ratios)):
            both = spread + tile_spreads[j]
            ratios[j] = both / ratios[j] if ratios[j] > _SAME_CENTROID * both else if_same
        if i >= first:
            ratios[i - first] = 0.0
        largest = worst_bits[i]
        for j in range(len(ratios)):
            tile_worst[j] = max(tile_worst[j], ratios[j])
            largest = max(largest, ratio_bits[j])
        worst_bits[i] = largest
