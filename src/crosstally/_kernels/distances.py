"""Each row's mean distance to its own cluster and to the nearest other, in memory linear in rows.

Distances come from differences. The usual shortcut through dot products loses close pairs.
"""

from typing import Any

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._kernels.instructions import stack_matrix
from crosstally._kernels.jit import kernel, step, unsigned
from crosstally._kernels.pool import map_in_order, slices

_TILE = 128  # Rows that are laid out by feature, so that one instruction takes several.
_RUN = 64  # Rows that meet a tile while it is in the cache.
_TASK_PAIRS = 1 << 18
_WITHIN, _NEAREST = range(2)  # Result columns: for the row's cluster, and for the nearest other.


def distance_sums(points: Floats, starts: Codes, threads: int) -> tuple[Floats, Floats]:
    """For rows sorted by cluster: the sum of distances within it, and the least mean to another.

    Each pair is measured once, from its later row.
    """
    points, tiles = _laid_out(points)
    within, nearest, across = (
        np.zeros(len(points)),
        np.full(len(points), np.inf),
        np.zeros(len(points)),
    )
    size = max(_RUN, _TASK_PAIRS // len(points))
    blocks = [
        (cluster, first, min(first + size, end))
        for cluster, end in enumerate(starts[1:].tolist())
        for first in range(starts[cluster], end, size)
    ]

    def measure(block: tuple[int, int, int]) -> tuple[Floats, Floats]:
        _, first, last = block
        from_earlier, to_earlier = np.zeros(last), np.zeros((last - first, 2))
        to_earlier[:, _NEAREST] = np.inf
        _to_earlier_rows(points, tiles, starts, first, from_earlier, to_earlier)
        return from_earlier, to_earlier

    parts = map_in_order(measure, blocks, threads if len(points) ** 2 > _TASK_PAIRS else 1)
    for (cluster, first, last), (from_earlier, to_earlier) in zip(blocks, parts, strict=True):
        across[:last] += from_earlier
        within[first:last], nearest[first:last] = to_earlier.T
        if last == starts[cluster + 1]:
            start = starts[cluster]
            within[start:last] += across[start:last]
            np.minimum(nearest[:start], across[:start] / (last - start), out=nearest[:start])
            across[:last] = 0
    return within, nearest


def mean_squares(
    points: Floats, clusters: Codes, centres: Floats, spreads: Floats, threads: int
) -> tuple[Floats, Floats]:
    """Each row's mean squared distance to its own cluster's rows, and the least to another's.

    That is the squared distance to the centre, plus the cluster's mean squared spread.
    """
    tiles, means = _laid_out(centres)[1], np.empty((len(points), 2))

    def measure(rows: slice) -> None:
        _to_centres(_padded(points[rows]), clusters[rows], tiles, spreads, means[rows])

    list(map_in_order(measure, slices(len(points), 16 * _RUN), threads))
    return means[:, _WITHIN], means[:, _NEAREST]


def _padded(points: Floats) -> Floats:
    """Pad the points with zeros to a multiple of four features."""
    if not points.shape[1] % 4:
        return np.ascontiguousarray(points)
    padded = np.zeros((len(points), points.shape[1] // 4 * 4 + 4))
    padded[:, : points.shape[1]] = points
    return padded


def _laid_out(points: Floats) -> tuple[Floats, Floats]:
    """The padded rows, and the same as tiles × features × rows."""
    points = _padded(points)
    size = min(_TILE, -(-len(points) // 16) * 16)
    tiles = np.zeros((-(-len(points) // size) * size, points.shape[1]))
    tiles[: len(points)] = points
    return points, tiles.reshape(-1, size, points.shape[1]).transpose(0, 2, 1).copy()


@step
def _squares(points: Floats, rows: Any, tiles: Floats, tile: int, out: Floats) -> None:
    """Fill `out` with the squared distances from two rows to each row of a tile.

    Rows are taken in pairs so that each feature that is loaded serves both.
    """
    first, second = rows
    for j in range(tiles.shape[2]):
        out[0, j] = out[1, j] = 0.0
    for quad in range(tiles.shape[1] // 4):
        at = 4 * quad
        p, q = points[first, at], points[first, at + 1]
        r, s = points[first, at + 2], points[first, at + 3]
        t, u = points[second, at], points[second, at + 1]
        v, w = points[second, at + 2], points[second, at + 3]
        for j in range(tiles.shape[2]):
            a, b = tiles[tile, at, j], tiles[tile, at + 1, j]
            c, d = tiles[tile, at + 2, j], tiles[tile, at + 3, j]
            out[0, j] += ((a - p) ** 2 + (b - q) ** 2) + ((c - r) ** 2 + (d - s) ** 2)
            out[1, j] += ((a - t) ** 2 + (b - u) ** 2) + ((c - v) ** 2 + (d - w) ** 2)


@step
def _sum(values: Floats, line: int, first: int, last: int) -> float:
    """Sum `values[line, first:last]` in four chains, since each addition waits for the last."""
    a = b = c = d = 0.0
    while first + 4 <= last:
        a, b = a + values[line, unsigned(first)], b + values[line, unsigned(first + 1)]
        c, d = c + values[line, unsigned(first + 2)], d + values[line, unsigned(first + 3)]
        first += 4
    for at in range(first, last):
        a += values[line, at]
    return (a + b) + (c + d)


@kernel
def _to_earlier_rows(
    points: Floats,
    tiles: Floats,
    starts: Codes,
    first: int,
    from_earlier: Floats,
    to_earlier: Floats,
) -> None:
    """Measure a block of one cluster's rows, starting at `first`, against all earlier rows.

    `from_earlier` gets each earlier row's sum of distances to the block. For each row of the block,
    `to_earlier` gets the sum of distances to the earlier rows of the same cluster, and the smallest
    mean distance to an earlier cluster.
    """
    size, last = tiles.shape[2], len(from_earlier)
    distances = stack_matrix(2, size)
    opening = 0  # The cluster of a tile's first row.
    for tile in range(-(-last // size)):
        base = tile * size
        while starts[opening + 1] <= base:
            opening += 1
        for pair in range(max(first, base), last, 2):
            _squares(points, (pair, min(pair + 1, last - 1)), tiles, tile, distances)
            for line in range(min(2, last - pair)):
                row = pair + line
                count = min(row - base, size)
                for j in range(count):
                    distances[line, j] = np.sqrt(distances[line, j])
                for j in range(count):
                    from_earlier[unsigned(base + j)] += distances[line, j]
                cluster, at, total = opening, 0, to_earlier[row - first, _WITHIN]
                while at < count:
                    end = starts[cluster + 1] - base
                    total += _sum(distances, line, at, min(end, count))
                    if end <= count:
                        mean = total / (starts[cluster + 1] - starts[cluster])
                        to_earlier[row - first, _NEAREST], total = (
                            min(to_earlier[row - first, _NEAREST], mean),
                            0.0,
                        )
                    cluster, at = cluster + 1, end
                to_earlier[row - first, _WITHIN] = total


@kernel
def _to_centres(
    points: Floats, clusters: Codes, tiles: Floats, spreads: Floats, means: Floats
) -> None:
    size = tiles.shape[2]
    squares = stack_matrix(2, size)
    for row in range(len(means)):
        means[row, _NEAREST] = np.inf
    for tile in range(len(tiles)):
        for pair in range(0, len(points), 2):
            _squares(points, (pair, min(pair + 1, len(points) - 1)), tiles, tile, squares)
            for row in range(pair, min(pair + 2, len(points))):
                for cluster in range(tile * size, min((tile + 1) * size, len(spreads))):
                    mean = squares[row - pair, cluster - tile * size] + spreads[cluster]
                    if cluster == clusters[row]:
                        means[row, _WITHIN] = mean
                    else:
                        means[row, _NEAREST] = min(means[row, _NEAREST], mean)
