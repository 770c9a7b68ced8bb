"""Passes over feature rows: sums around anchors, and distances to centroids.

A centroid is an anchor plus an offset. The anchor is subtracted first and the offset second, since
adding the two would round away the digits of data that lies far from zero.

A row is taken as runs of `_RUN` features and a shorter rest. Each is one vector operation, written
as a primitive because Numba does not vectorise loops this short. Its length is that of a tuple,
which is part of the tuple's type and so is known when compiling.

The features of a frame lie column by column. They are read where they lie, a few columns at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers
from crosstally._kernels.instructions import emit_prefetch
from crosstally._kernels.jit import Primitive, kernel

# A matrix of contiguous rows, or a list of contiguous columns of one type.
FeatureBlock: TypeAlias = Floats | list[Floats]

_COLUMNS_AT_ONCE = 4
_RUN = (0,) * 64
# Sums of squares outside this range have overflowed or lost digits, and are redone with scaling.
_SAFE_SQUARES = (1e-280, 1e280)
# The processor's own prefetching stops at each page, which costs wide rows half their speed.
_PREFETCH_BYTES = 4096
# How far a rounded centre may move a distance, as a share of it.
_CENTRE_ERROR = 1e-13
_CHANGED = "the assignments changed while they were being read"
_u64: Any = np.uint64


def width_of(features: FeatureBlock) -> int:
    return len(features) if isinstance(features, list) else features.shape[1]


def anchored_sums(features: FeatureBlock, ids: Codes, size: int) -> tuple[Integers, Floats, Floats]:
    """For each id: its number of rows, its first row, and the sum of its rows less that one."""
    sizes, shape = np.zeros(size, np.int64), (size, width_of(features))
    sums = np.zeros(shape)
    if isinstance(features, list):
        first_rows = np.zeros(size, np.int64)
        _count_and_find_first(ids, sizes, first_rows)
        anchors = np.array([column[first_rows] for column in features], np.float64).T.copy()
        for first, columns in _column_runs(features):
            _add_columns(columns, first, ids, anchors, sums)
        return sizes, anchors, sums
    anchors = np.zeros(shape, features.dtype)
    # A slice of float32 rows that lie close together adds up exactly in float64, even from zero.
    is_single = features.dtype == np.float32
    origins = None if is_single else anchors
    if not _anchored_sums(features, _rest(features), ids, sizes, anchors, origins, sums):
        raise IndexError(_CHANGED)
    anchors = anchors.astype(np.float64, copy=False)
    with np.errstate(invalid="ignore"):
        return sizes, anchors, sums - sizes[:, None] * anchors if is_single else sums


def merge_anchored_sums(
    parts: Sequence[tuple[Array, Array, Array]], ids: Codes, size: int
) -> tuple[Array, Array, Array]:
    """Merge results of `anchored_sums`. `ids` maps the parts' entries, in order, to the result."""
    shape = (size, parts[0][1].shape[1])
    merged = np.zeros(size, np.int64), np.zeros(shape), np.zeros(shape)
    for sizes, anchors, sums in parts:
        _merge_anchored_sums(sizes, anchors, sums, ids[: len(sizes)], *merged)
        ids = ids[len(sizes) :]
    return merged


def centroid_distances(
    features: FeatureBlock, ids: Codes, centroid_of: Codes, anchors: Floats, offsets: Floats
) -> Floats:
    """Each row's Euclidean distance to the centroid at `centroid_of[id]`."""
    anchors, offsets = np.ascontiguousarray(anchors), np.ascontiguousarray(offsets)
    # One array of centres is quicker, and is precise enough unless a row is very near its centre.
    with np.errstate(over="ignore", invalid="ignore"):
        centres = anchors + offsets
        nearest = np.square((offsets - (centres - anchors)) / _CENTRE_ERROR).sum(axis=1).max()
    distances = _squared_distances(features, ids, centroid_of, None, centres)
    unsafe = _take_roots(distances, max(nearest, _SAFE_SQUARES[0]))
    if unsafe > len(ids) // 100:
        distances = _squared_distances(features, ids, centroid_of, anchors, offsets)
        unsafe = _take_roots(distances, _SAFE_SQUARES[0])
    if unsafe:
        redone = (distances < 0).nonzero()[0]
        rows = (
            np.array([x[redone] for x in features]).T
            if isinstance(features, list)
            else features[redone]
        )
        centroids = centroid_of.take(ids[redone])
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = (rows - anchors[centroids]) - offsets[centroids]
            distances[redone] = np.hypot.reduce(gaps, axis=1, initial=0)
    return distances


def _squared_distances(
    features: FeatureBlock, ids: Codes, centroid_of: Codes, anchors: Floats | None, offsets: Floats
) -> Floats:
    if isinstance(features, list):
        squares, centroids = np.zeros(len(ids)), centroid_of.take(ids)
        for first, columns in _column_runs(features):
            _square_columns(columns, first, centroids, anchors, offsets, squares)
        return squares
    squares = np.empty(len(ids))
    if not _squares(features, _rest(features), ids, centroid_of, anchors, offsets, squares):
        raise IndexError(_CHANGED)
    return squares


def _column_runs(columns: list[Floats]) -> Iterator[tuple[int, tuple[Floats, ...]]]:
    """Runs of two lengths only, since each length is compiled apart."""
    whole = len(columns) - len(columns) % _COLUMNS_AT_ONCE
    for first in range(0, whole, _COLUMNS_AT_ONCE):
        yield first, tuple(columns[first : first + _COLUMNS_AT_ONCE])
    for first in range(whole, len(columns)):
        yield first, (columns[first],)


def _rest(features: Floats) -> tuple[int, ...]:
    assert features.flags.c_contiguous
    return _RUN[: (features.shape[1] - 1) % len(_RUN) + 1]


def _on_runs(finish: Callable[..., Any]) -> Callable[[], Any]:
    """`finish` gets a run of the features less any anchors, and a run of the third array."""

    def make() -> Any:
        from llvmlite import ir
        from numba import extending, types

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            *arrays, at, centroid_at, _ = arguments
            lanes = len(signature.args[-1])
            vectors: list[Any] = []
            for kind, array, start in zip(
                signature.args, arrays, (at, centroid_at, centroid_at), strict=False
            ):
                if kind == types.none:
                    continue
                first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
                stored = ir.VectorType(context.get_data_type(kind.dtype), lanes)
                address, size = (
                    builder.bitcast(first, stored.as_pointer()),
                    kind.dtype.bitwidth // 8,
                )
                for line in range(0, 0 if vectors else lanes * size, 64):
                    ahead = ir.IntType(32)((_PREFETCH_BYTES + line) // size)
                    emit_prefetch(ir, builder, builder.gep(first, [ahead]))
                vector = builder.load(address, align=1)
                if kind.dtype == types.float32:
                    vector = builder.fpext(vector, ir.VectorType(ir.DoubleType(), lanes))
                vectors.append(vector)
            row, *anchor, other = vectors
            return finish(
                ir, builder, builder.fsub(row, *anchor) if anchor else row, other, address
            )

        def typed(
            _: Any, features: Any, anchors: Any, others: Any, at: Any, to: Any, run: Any
        ) -> Any:
            return types.float64(features, anchors, others, at, to, run), lower

        return extending.intrinsic(typed)

    return make


def _store_sums(ir: Any, builder: Any, gaps: Any, total: Any, address: Any) -> Any:
    builder.store(builder.fadd(total, gaps), address, align=1)
    return ir.DoubleType()(0)


# _add_gaps(features, anchors, sums, at, to, run): sums += features − anchors, over one run.
# Positions count through the flattened arrays.
_add_gaps = Primitive(_on_runs(_store_sums))


def _add_squares(ir: Any, builder: Any, gaps: Any, offset: Any, address: Any) -> Any:
    def lanes(vector: Any, positions: range) -> Any:
        chosen = [min(at, vector.type.count) for at in positions]  # Past its end lie zeros.
        mask = ir.VectorType(ir.IntType(32), len(chosen))(chosen)
        return builder.shuffle_vector(vector, vector.type([0.0] * vector.type.count), mask)

    gaps = builder.fsub(gaps, offset)
    squares = builder.fmul(gaps, gaps)
    while (count := squares.type.count) > 1:
        half = 1 << (count - 1).bit_length() - 1
        squares = builder.fadd(lanes(squares, range(half)), lanes(squares, range(half, 2 * half)))
    return builder.extract_element(squares, ir.IntType(32)(0))


# _square(features, anchors, offsets, at, to, run): Σ ((features − anchors) − offsets)² of one run.
_square = Primitive(_on_runs(_add_squares))


@kernel
def _count_and_find_first(ids: Codes, sizes: Integers, first_rows: Codes) -> None:
    for row in range(len(ids) - 1, -1, -1):
        sizes[_u64(ids[row])] += 1
        first_rows[_u64(ids[row])] = row


@kernel
def _add_columns(
    columns: tuple[Floats, ...], first: int, ids: Codes, anchors: Floats, sums: Floats
) -> None:
    for row in range(len(ids)):
        place = _u64(ids[row])
        for at in range(len(columns)):
            column = _u64(first + at)
            sums[place, column] += columns[at][_u64(row)] - anchors[place, column]


@kernel
def _square_columns(
    columns: tuple[Floats, ...],
    first: int,
    ids: Codes,
    anchors: Floats | None,
    offsets: Floats,
    out: Floats,
) -> None:
    for row in range(len(ids)):
        place, total = _u64(ids[row]), out[row]
        for at in range(len(columns)):
            column = _u64(first + at)
            gap = np.float64(columns[at][_u64(row)])
            if anchors is not None:
                gap -= anchors[place, column]
            gap -= offsets[place, column]
            total += gap * gap
        out[row] = total


@kernel
def _anchored_sums(
    features: Floats,
    rest: tuple[int, ...],
    ids: Codes,
    sizes: Integers,
    anchors: Floats,
    origins: Floats | None,
    sums: Floats,
) -> bool:
    width = features.shape[1]
    for row in range(len(features)):
        place = np.int64(ids[row])
        if _u64(place) >= _u64(len(sizes)):
            return False
        if sizes[_u64(place)] == 0:
            for column in range(width):
                anchors[place, column] = features[row, column]
        sizes[_u64(place)] += 1
        at, to, last = row * width, place * width, (row + 1) * width - len(rest)
        while at < last:
            _add_gaps(features, origins, sums, at, to, _RUN)
            at, to = at + len(_RUN), to + len(_RUN)
        _add_gaps(features, origins, sums, at, to, rest)
    return True


@kernel
def _squares(
    features: Floats,
    rest: tuple[int, ...],
    ids: Codes,
    centroid_of: Codes,
    anchors: Floats | None,
    offsets: Floats,
    out: Array,
) -> bool:
    width = features.shape[1]
    for row in range(len(features)):
        place = _u64(ids[row])
        if place >= _u64(len(centroid_of)):
            return False
        at, to, last = row * width, centroid_of[place] * width, (row + 1) * width - len(rest)
        total = -0.0
        while at < last:
            total += _square(features, anchors, offsets, at, to, _RUN)
            at, to = at + len(_RUN), to + len(_RUN)
        out[row] = total + _square(features, anchors, offsets, at, to, rest)
    return True


@kernel
def _merge_anchored_sums(
    sizes: Integers,
    anchors: Floats,
    sums: Floats,
    ids: Codes,
    merged_sizes: Integers,
    merged_anchors: Floats,
    merged_sums: Floats,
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
def _take_roots(squares: Floats, least: float) -> int:
    """Take square roots in place. Set unsafe squares to -1, and return their number."""
    unsafe = 0
    for row in range(len(squares)):
        safe = (squares[row] > least) & (squares[row] < _SAFE_SQUARES[1])
        squares[row] = np.sqrt(squares[row]) if safe else -1.0
        unsafe += not safe
    return unsafe
