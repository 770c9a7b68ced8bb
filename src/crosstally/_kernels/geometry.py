"""Passes over feature rows: sums around anchors, and distances to centroids.

A centroid is an anchor plus an offset. The anchor is subtracted first and the offset second, since
adding the two would round away the digits of data that lies far from zero.

A row is taken as runs of `_RUN` features and a shorter rest. Each is one vector operation, written
as an intrinsic because Numba does not vectorise loops this short. Its length is that of a tuple,
which is part of the tuple's type and so is known when compiling.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from crosstally._kernels.jit import Array, Codes, Floats, Integers, kernel

_RUN = (0,) * 64
# Sums of squares outside this range have overflowed or lost digits, and are redone with scaling.
_SAFE_SQUARES = (1e-280, 1e280)
# The processor's own prefetching stops at each page, which costs wide rows half their speed.
_PREFETCH_BYTES = 4096
_CHANGED = "the assignments changed while they were being read"
_u64: Any = np.uint64
_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic


def anchored_sums(features: Floats, ids: Codes, size: int) -> tuple[Array, Array, Array]:
    """For each id: its number of rows, its first row, and the sum of its rows less that one."""
    sizes = np.zeros(size, np.int64)
    anchors = np.zeros((size, features.shape[1]), features.dtype)
    sums = np.zeros(anchors.shape)
    if not _anchored_sums(features, _rest(features), ids, sizes, anchors, sums):
        raise IndexError(_CHANGED)
    return sizes, anchors.astype(np.float64, copy=False), sums


def merge_anchored_sums(
    parts: Sequence[tuple[Array, Array, Array]], ids: Codes, size: int
) -> tuple[Array, Array, Array]:
    """`ids` runs through the entries of all the parts."""
    shape = (size, parts[0][1].shape[1])
    merged = np.zeros(size, np.int64), np.zeros(shape), np.zeros(shape)
    for sizes, anchors, sums in parts:
        _merge_anchored_sums(sizes, anchors, sums, ids[: len(sizes)], *merged)
        ids = ids[len(sizes) :]
    return merged


def centroid_distances(
    features: Floats, ids: Codes, centroid_of: Codes, anchors: Floats, offsets: Floats
) -> Array:
    """Each row's Euclidean distance to the centroid at `centroid_of[id]`."""
    distances = np.empty(len(features))
    anchors, offsets = np.ascontiguousarray(anchors), np.ascontiguousarray(offsets)
    if not _squares(features, _rest(features), ids, centroid_of, anchors, offsets, distances):
        raise IndexError(_CHANGED)
    if not _take_roots(distances):
        _redo_unsafe(features, centroid_of.take(ids), anchors, offsets, distances)
    return distances


def _rest(features: Floats) -> tuple[int, ...]:
    assert features.flags.c_contiguous
    return _RUN[: (features.shape[1] - 1) % len(_RUN) + 1]


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[list[Any], Any]:
    """Load a run of the features and of two centroid arrays, and give where the last one lies."""
    *arrays, at, centroid_at, _ = arguments
    lanes = len(signature.args[-1])
    vectors: list[Any] = []
    for kind, array, start in zip(
        signature.args, arrays, (at, centroid_at, centroid_at), strict=False
    ):
        first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
        stored = ir.VectorType(context.get_data_type(kind.dtype), lanes)
        address = builder.bitcast(first, stored.as_pointer())
        if not vectors:
            _prefetch(builder, first, lanes * kind.dtype.bitwidth // 8)
        vector = builder.load(address, align=1)
        if kind.dtype == types.float32:
            vector = builder.fpext(vector, ir.VectorType(ir.DoubleType(), lanes))
        vectors.append(vector)
    return vectors, address


def _prefetch(builder: Any, first: Any, size: int) -> None:
    start, flag = builder.bitcast(first, ir.IntType(8).as_pointer()), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [start.type, flag, flag, flag])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
    for line in range(0, size, 64):
        ahead = builder.gep(start, [flag(_PREFETCH_BYTES + line)])
        builder.call(prefetch, [ahead, flag(0), flag(3), flag(1)])


@_intrinsic
def _add_gaps(_: Any, features: Any, anchors: Any, sums: Any, at: Any, to: Any, run: Any) -> Any:
    """sums += features − anchors, over one run."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (row, anchor, total), address = _vectors(context, builder, signature, arguments)
        builder.store(builder.fadd(total, builder.fsub(row, anchor)), address, align=1)
        return context.get_dummy_value()

    return types.void(features, anchors, sums, at, to, run), generate


@_intrinsic
def _square(_: Any, features: Any, anchors: Any, offsets: Any, at: Any, to: Any, run: Any) -> Any:
    """Σ ((features − anchors) − offsets)², over one run."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (row, anchor, offset), _ = _vectors(context, builder, signature, arguments)
        gaps, double = builder.fsub(builder.fsub(row, anchor), offset), ir.DoubleType()
        kind = ir.FunctionType(double, [double, gaps.type])
        name = f"llvm.vector.reduce.fadd.v{len(run)}f64"
        add_up = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
        return builder.call(add_up, [double(-0.0), builder.fmul(gaps, gaps)], fastmath=["reassoc"])

    return types.float64(features, anchors, offsets, at, to, run), generate


@kernel
def _anchored_sums(
    features: Floats,
    rest: tuple[int, ...],
    ids: Codes,
    sizes: Integers,
    anchors: Floats,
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
            _add_gaps(features, anchors, sums, at, to, _RUN)
            at, to = at + len(_RUN), to + len(_RUN)
        _add_gaps(features, anchors, sums, at, to, rest)
    return True


@kernel
def _squares(
    features: Floats,
    rest: tuple[int, ...],
    ids: Codes,
    centroid_of: Codes,
    anchors: Floats,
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
def _take_roots(squares: Floats) -> bool:
    """Unsafe squares become -1. Returns whether all were safe."""
    unsafe = 0
    for row in range(len(squares)):
        safe = (squares[row] > _SAFE_SQUARES[0]) & (squares[row] < _SAFE_SQUARES[1])
        squares[row] = np.sqrt(squares[row]) if safe else -1.0
        unsafe += not safe
    return unsafe == 0


@kernel
def _redo_unsafe(
    features: Floats, ids: Codes, anchors: Floats, offsets: Floats, out: Array
) -> None:
    for row in range(len(features)):
        if out[row] < 0:
            place, length = ids[row], 0.0
            for column in range(features.shape[1]):
                gap = np.float64(features[row, column]) - anchors[place, column]
                if gap != offsets[place, column]:
                    length = np.hypot(length, gap - offsets[place, column])
            out[row] = length
