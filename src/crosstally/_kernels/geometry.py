"""Passes over feature rows: sums around anchors, and distances to centroids.

A centroid is an anchor plus an offset. The anchor is subtracted first and the offset second, since
adding the two would round away the digits of data that lies far from zero.

A row is taken as runs of `_RUN` features, and then a shorter run for each remaining bit of its
width. Each is one vector operation, written as a primitive because Numba does not vectorise loops
this short. The order of additions is written out, so every processor gives the same bits.

The features of a frame lie column by column. They are read where they lie, a few columns at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers
from crosstally._kernels.instructions import emit_prefetch
from crosstally._kernels.jit import Primitive, kernel, step

# A matrix of contiguous rows, or a list of contiguous columns of one type.
FeatureBlock: TypeAlias = Floats | list[Floats]

_COLUMNS_AT_ONCE = 4
_RUN, _SHORT_RUNS = 32, (16, 8, 4, 2, 1)
# The number of partial sums of a row's squares.
_LANES = 4
# Sums of squares outside this range have overflowed or lost digits, and are redone with scaling.
_SAFE_SQUARES = (1e-280, 1e280)
# The processor's own prefetching stops at each page, which costs wide rows half their speed.
_PREFETCH_BYTES = 4096
# How far a rounded centre may move a distance, as a share of it.
_CENTRE_ERROR = 1e-13
_CHANGED = "the assignments changed while they were being read"
_u64: Any = np.uint64
_i64: Any = np.int64  # Numba would compile a step once more for each literal argument.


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
    if not _anchored_sums(features, ids, sizes, anchors, origins, sums):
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


def distance_sums(
    features: FeatureBlock, ids: Codes, centroid_of: Codes, anchors: Floats, offsets: Floats
) -> tuple[Integers, Floats] | None:
    """For each id, its number of rows and the sum of their `centroid_distances`, in one loop.

    Return None for columns, and as soon as a distance needs more care than rounded centres give.
    """
    if isinstance(features, list):
        return None
    centres, least = _rounded_centres(anchors, offsets)
    sizes, sums = np.zeros(len(centroid_of), np.int64), np.zeros((len(centroid_of), 2))
    if not _squares(features, ids, centroid_of, None, centres, None, (least, sizes, sums)):
        return None
    return sizes, sums.sum(axis=1)


def centroid_distances(
    features: FeatureBlock, ids: Codes, centroid_of: Codes, anchors: Floats, offsets: Floats
) -> Floats:
    """Each row's Euclidean distance to the centroid at `centroid_of[id]`."""
    anchors, offsets = np.ascontiguousarray(anchors), np.ascontiguousarray(offsets)
    centres, least = _rounded_centres(anchors, offsets)
    distances = _squared_distances(features, ids, centroid_of, None, centres)
    unsafe = _take_roots(distances, least)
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


def _rounded_centres(anchors: Floats, offsets: Floats) -> tuple[Floats, float]:
    """The centroids as one array, and the least squared distance for which that is precise."""
    with np.errstate(over="ignore", invalid="ignore"):
        centres = np.add(anchors, offsets, order="C")
        nearest = np.square((offsets - (centres - anchors)) / _CENTRE_ERROR).sum(axis=1).max()
    return centres, max(float(nearest), _SAFE_SQUARES[0])


def _squared_distances(
    features: FeatureBlock, ids: Codes, centroid_of: Codes, anchors: Floats | None, offsets: Floats
) -> Floats:
    if isinstance(features, list):
        squares, centroids = np.zeros(len(ids)), centroid_of.take(ids)
        for first, columns in _column_runs(features):
            _square_columns(columns, first, centroids, anchors, offsets, squares)
        return squares
    squares = np.empty(len(ids))
    if not _squares(features, ids, centroid_of, anchors, offsets, squares, None):
        raise IndexError(_CHANGED)
    return squares


def _column_runs(columns: list[Floats]) -> Iterator[tuple[int, tuple[Floats, ...]]]:
    """Runs of two lengths only, since each length is compiled apart."""
    whole = len(columns) - len(columns) % _COLUMNS_AT_ONCE
    for first in range(0, whole, _COLUMNS_AT_ONCE):
        yield first, tuple(columns[first : first + _COLUMNS_AT_ONCE])
    for first in range(whole, len(columns)):
        yield first, (columns[first],)


class _RowCode:
    """Emits the code for one row, from (features, anchors, others, row, place, width).

    The row is `features[row]`. It is set against `anchors[place]`, unless `anchors` is None, and
    against `others[place]`. Where `width` is a constant, the compiler keeps only its runs.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        from llvmlite import ir
        from numba import types

        self.ir, self.builder = ir, builder
        *values, row, place, self.width = arguments
        kinds = signature.args[:3]
        assert all(kind == types.none or kind.layout == "C" for kind in kinds)
        arrays = [
            None if kind == types.none else context.make_array(kind)(context, builder, value)
            for kind, value in zip(kinds, values, strict=True)
        ]
        self.features, self.anchors, self.others = (
            None if array is None else builder.gep(array.data, [builder.mul(index, self.width)])
            for array, index in zip(arrays, (row, place, place), strict=True)
        )
        self.feature_bytes = kinds[0].dtype.bitwidth // 8

    def for_each_run(self, emit: Callable[[Any, int], None]) -> None:
        """Call `emit(first column, length)` to write the code for each length of run."""
        from numba.core import cgutils

        builder, number = self.builder, self.width.type
        whole = builder.and_(self.width, number(-_RUN))
        with cgutils.for_range_slice(builder, number(0), whole, number(_RUN)) as (column, _):
            emit(column, _RUN)
        for length in _SHORT_RUNS:
            with builder.if_then(
                cgutils.is_true(builder, builder.and_(self.width, number(length)))
            ):
                emit(builder.and_(self.width, number(-2 * length)), length)

    def address(self, start: Any, column: Any, length: int) -> Any:
        vector = self.ir.VectorType(start.type.pointee, length)
        return self.builder.bitcast(self.builder.gep(start, [column]), vector.as_pointer())

    def load(self, start: Any, column: Any, length: int) -> Any:
        vector = self.builder.load(self.address(start, column, length), align=1)
        doubles = self.ir.VectorType(self.ir.DoubleType(), length)
        return vector if vector.type == doubles else self.builder.fpext(vector, doubles)

    def gaps(self, column: Any, length: int) -> Any:
        """A run of the features, less any anchors."""
        builder = self.builder
        for line in range(0, length * self.feature_bytes, 64):
            ahead = builder.add(column, column.type((_PREFETCH_BYTES + line) // self.feature_bytes))
            emit_prefetch(self.ir, builder, builder.gep(self.features, [ahead]))
        run = self.load(self.features, column, length)
        if self.anchors is None:
            return run
        return builder.fsub(run, self.load(self.anchors, column, length))

    def fold(self, vector: Any, count: int) -> Any:
        """Add the upper half of a vector to the lower, until `count` lanes are left."""

        def lanes(first: int, stop: int) -> Any:
            # Past the end lies -0.0, whose addition the compiler can leave out.
            chosen = [min(at, vector.type.count) for at in range(first, stop)]
            mask = self.ir.VectorType(self.ir.IntType(32), len(chosen))(chosen)
            padding = vector.type([-0.0] * vector.type.count)
            return self.builder.shuffle_vector(vector, padding, mask)

        while vector.type.count > count:
            half = vector.type.count // 2
            vector = self.builder.fadd(lanes(0, half), lanes(half, 2 * half))
        return lanes(0, count)


def _row_primitive(emit: Callable[[_RowCode], Any]) -> Primitive:
    def make() -> Any:
        from numba import extending, types

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(_RowCode(context, builder, signature, arguments))

        def typed(
            _: Any, features: Any, anchors: Any, others: Any, row: Any, place: Any, width: Any
        ) -> Any:
            return types.float64(features, anchors, others, *[types.int64] * 3), lower

        return extending.intrinsic(typed)

    return Primitive(make)


@_row_primitive
def _add_row(code: _RowCode) -> Any:
    """others[place] += features[row] − anchors[place]"""

    def add(column: Any, length: int) -> None:
        total = code.builder.fadd(code.load(code.others, column, length), code.gaps(column, length))
        code.builder.store(total, code.address(code.others, column, length), align=1)

    code.for_each_run(add)
    return code.ir.DoubleType()(0)


@_row_primitive
def _square_row(code: _RowCode) -> Any:
    """Σ ((features[row] − anchors[place]) − others[place])²"""
    from numba.core import cgutils

    ir, builder = code.ir, code.builder
    zeros = ir.VectorType(ir.DoubleType(), _LANES)([-0.0] * _LANES)
    total = cgutils.alloca_once_value(builder, zeros)

    def add(column: Any, length: int) -> None:
        gaps = builder.fsub(code.gaps(column, length), code.load(code.others, column, length))
        squares = code.fold(builder.fmul(gaps, gaps), _LANES)
        builder.store(builder.fadd(builder.load(total), squares), total)

    code.for_each_run(add)
    return builder.extract_element(code.fold(builder.load(total), 1), ir.IntType(32)(0))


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
    ids: Codes,
    sizes: Integers,
    anchors: Floats,
    origins: Floats | None,
    sums: Floats,
) -> bool:
    # Testing the bits of the width costs a narrow row as much as its arithmetic.
    width = features.shape[1]
    if width == 2:
        return _add_rows(features, ids, sizes, anchors, origins, sums, _i64(2))
    if width == 3:
        return _add_rows(features, ids, sizes, anchors, origins, sums, _i64(3))
    if width == 4:
        return _add_rows(features, ids, sizes, anchors, origins, sums, _i64(4))
    return _add_rows(features, ids, sizes, anchors, origins, sums, width)


@step
def _add_rows(
    features: Floats,
    ids: Codes,
    sizes: Integers,
    anchors: Floats,
    origins: Floats | None,
    sums: Floats,
    width: int,
) -> bool:
    for row in range(len(features)):
        place = np.int64(ids[row])
        if _u64(place) >= _u64(len(sizes)):
            return False
        if sizes[_u64(place)] == 0:
            for column in range(width):
                anchors[place, column] = features[row, column]
        sizes[_u64(place)] += 1
        _add_row(features, origins, sums, row, place, width)
    return True


@kernel
def _squares(
    features: Floats,
    ids: Codes,
    centroid_of: Codes,
    anchors: Floats | None,
    offsets: Floats,
    out: Floats | None,
    totals: tuple[float, Integers, Floats] | None,
) -> bool:
    width = features.shape[1]
    if width == 2:
        return _square_rows(features, ids, centroid_of, anchors, offsets, out, totals, _i64(2))
    if width == 3:
        return _square_rows(features, ids, centroid_of, anchors, offsets, out, totals, _i64(3))
    if width == 4:
        return _square_rows(features, ids, centroid_of, anchors, offsets, out, totals, _i64(4))
    return _square_rows(features, ids, centroid_of, anchors, offsets, out, totals, width)


@step
def _square_rows(
    features: Floats,
    ids: Codes,
    centroid_of: Codes,
    anchors: Floats | None,
    offsets: Floats,
    out: Floats | None,
    totals: tuple[float, Integers, Floats] | None,
    width: int,
) -> bool:
    for row in range(len(features)):
        place = _u64(ids[row])
        if place >= _u64(len(centroid_of)):
            return False
        square = _square_row(features, anchors, offsets, row, centroid_of[place], width)
        if out is not None:
            out[row] = square
        if totals is not None:
            least, sizes, sums = totals
            if not least < square < _SAFE_SQUARES[1]:
                return False
            sizes[place] += 1
            # Knuth's two-sum. The second column collects what the first rounds away.
            before, distance = sums[place, 0], np.sqrt(square)
            after = before + distance
            taken = after - before
            sums[place, 0] = after
            sums[place, 1] += (before - (after - taken)) + (distance - taken)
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
