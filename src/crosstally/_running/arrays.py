"""Tally arrays that are in memory: slice them, tally each slice on the pool, and add."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from crosstally._arrays import Integers, Mask
from crosstally._encoding.columns import Column, as_column, check_same_length, encode, is_direct
from crosstally._encoding.labels import (
    NUMBER,
    TEXT,
    Label,
    NotALabel,
    checked_label,
    error_message,
    other_than,
    parse_labels,
    plain,
    type_of,
)
from crosstally._encoding.numeric import Features, as_floats, as_weights, checked_weights
from crosstally._errors import InputError, shown
from crosstally._formulas.table import Margins
from crosstally._kernels import class_counts
from crosstally._kernels.geometry import FeatureBlock
from crosstally._kernels.pool import map_in_order, slices, thread_count
from crosstally._tallies.centroids import CentroidSums, NotFinite, ParseKeys, ScatterSums
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys
from crosstally._tallies.running import add_up

_Tally = TypeVar("_Tally", CentroidSums, ScatterSums)

# Slices that hold floats never depend on the thread count, so neither do their sums.
_SLICE_ROWS = 1 << 18
_SLICE_FEATURES = 1 << 22
# Integers that are read where they lie need no buffers, and count exactly in any slices.
_DIRECT_SLICE_BYTES = 1 << 24
_FEW_ROWS, _SAMPLE_ROWS = 1 << 14, 1 << 12
_FEW_CLASSES, _MOST_CLASSES = 128, 1 << 20


def count_arrays(
    columns: Mapping[str, Column],
    read: Callable[[Any], Label] | None = None,
    sample_weight: Any = None,
    threads: int | None = None,
    *,
    trust_weights: bool = False,
) -> Counts:
    """Count each combination of labels. `read` replaces the default parsing of a label."""
    weights = None if sample_weight is None else as_weights(sample_weight)
    length = check_same_length(
        columns if weights is None else {**columns, "sample_weight": weights}
    )

    def count(rows: slice) -> Counts:
        keys = Keys(axes={name: encode(column[rows]) for name, column in columns.items()})
        amounts = None
        if weights is not None:
            amounts = as_floats(weights[rows]) if trust_weights else checked_weights(weights, rows)
        counts = Counts.count(keys, None, amounts)
        if read is None and all(key.values is None for key in keys.columns):
            return counts
        try:
            return counts.parsed(read or _undeclared)
        except NotALabel:
            raise _refusal(columns, rows, read or _undeclared) from None

    if length <= _SLICE_ROWS and threads is None:
        return count(slice(0, length)) if length else Counts.empty(list(columns))
    threads, size = thread_count(threads), _SLICE_ROWS
    if weights is None and all(map(is_direct, columns.values())):
        longest = _DIRECT_SLICE_BYTES // max(column.itemsize for column in columns.values())
        size = max(size, _even_share(length, threads, longest))
    parts = map_in_order(count, slices(length, size), threads)
    return add_up(parts, Counts.merge) if length else Counts.empty(list(columns))


def count_margins(truth: Any, predicted: Any, threads: int | None = None) -> Margins | None:
    """Count each class's TP, FN, FP and TN directly, or return None.

    This shortcut is for plain integer arrays that are short or have many classes. For other input,
    counting cells is as fast.
    """
    if not (is_direct(truth) and is_direct(predicted) and truth.shape == predicted.shape):
        return None
    if truth.ndim != 1 or not len(truth) or truth.dtype.kind == "b" or predicted.dtype.kind == "b":
        return None
    if threads is not None:
        thread_count(threads)  # A bad number is refused however short the input.
    low, size = 0, _FEW_CLASSES

    def count(rows: slice) -> Integers | None:
        margins = np.zeros((size, 3), np.int64)
        return (
            margins
            if class_counts.count_margins(truth[rows], predicted[rows], low, margins)
            else None
        )

    if len(truth) <= _FEW_ROWS and (margins := count(slice(None))) is not None:
        return Margins(class_counts.against_rest(margins), low)
    sample = truth[:: len(truth) // _SAMPLE_ROWS + 1]
    span = int(sample.max()) - int(sample.min()) + 1
    if not _FEW_CLASSES < span <= min(len(truth), _MOST_CLASSES) or abs(int(sample[0])) > 1 << 62:
        return None
    low, size = int(sample.min()) - span, 3 * span  # With room for rare labels.
    threads = thread_count(threads)
    shares = slices(len(truth), max(-(-len(truth) // threads), _SLICE_ROWS))
    parts = list(map_in_order(count, shares, threads))
    if any(part is None for part in parts):
        return None
    return Margins(class_counts.against_rest(np.sum(parts, axis=0)), low)  # type: ignore[arg-type]


def check_one_type(
    columns: Mapping[str, Column], types: set[str], earlier: set[str], noise: Label | None = None
) -> None:
    """Refuse numbers mixed with text, in these columns or between them and earlier batches."""
    if len(types | earlier) < 2:
        return
    first = plain(encode(next(iter(columns.values()))[:1]).tolist()[0])
    other = TEXT if (NUMBER in earlier if earlier else type_of(first) == NUMBER) else NUMBER

    def read(value: Any) -> None:
        if type_of(plain(value)) == other and plain(value) != noise:
            raise NotALabel(
                f"is {'text among numbers' if other == TEXT else 'a number among text'}. Do not "
                "mix the two, or declare them all in labels=."
            )

    raise _refusal(columns, slice(0, check_same_length(columns)), read)


class ClusteredRows:
    """Features with their assignments, for either pass."""

    def __init__(
        self,
        features: Any,
        assignments: Any,
        noise: Label | None = None,
        threads: int | None = None,
        read: Callable[[Any], Label] | None = None,
    ) -> None:
        self.features = Features.wrap(features)
        self.columns = {"assignments": as_column(assignments, "assignments")}
        self._length = check_same_length({"X": self.features, **self.columns})
        self._noise, self._read = noise, read
        self._threads = thread_count(threads)

    def centroids(self) -> CentroidSums:
        return CentroidSums.merge([self._tally(CentroidSums.from_rows, CentroidSums.empty())])

    def scatter(self, centroids: CentroidSums, q: float) -> ScatterSums:
        def tally_block(features: FeatureBlock, keys: Keys, parse_keys: ParseKeys) -> ScatterSums:
            return ScatterSums.from_rows(features, keys, parse_keys, centroids, q)

        return self._tally(tally_block, ScatterSums.empty(centroids, q))

    def _tally(
        self, tally_block: Callable[[FeatureBlock, Keys, ParseKeys], _Tally], empty: _Tally
    ) -> _Tally:
        def tally(rows: slice) -> _Tally:
            keys = Keys(axes={"cluster": encode(self.columns["assignments"][rows])})
            try:
                return tally_block(self.features.block(rows), keys, self._parse_keys)
            except NotFinite:
                raise self.features.refuse(rows) from None
            except NotALabel:
                raise _refusal(self.columns, rows, self._read or _undeclared) from None

        if not self._length:
            return empty
        size = min(_SLICE_ROWS, max(_SLICE_FEATURES // self.features.width, 1))
        return add_up(map_in_order(tally, slices(self._length, size), self._threads), empty.merge)

    def _parse_keys(self, keys: Keys) -> tuple[Keys, Mask]:
        labels = keys.axes["cluster"]
        if labels.values is not None:
            labels = parse_labels(labels, self._read or _undeclared)
        return Keys(axes={"cluster": labels}), other_than(labels, self._noise)


def _undeclared(value: Any) -> Label:
    return checked_label(value, None)


def _even_share(length: int, threads: int, longest: int) -> int:
    """A slice length of at most `longest` that gives each thread as many slices."""
    rounds = -(-length // (threads * longest)) or 1
    return -(-length // (threads * rounds))


def _refusal(columns: Mapping[str, Column], rows: slice, read: Callable[[Any], Any]) -> InputError:
    """The error for the first of these rows that `read` refuses."""
    for start in range(rows.start, rows.stop, _SLICE_ROWS):
        part = slice(start, min(start + _SLICE_ROWS, rows.stop))
        faults = [
            (*fault, name)
            for name, column in columns.items()
            if (fault := encode(column[part]).first_row(lambda value: error_message(read, value)))
        ]
        if faults:
            row, value, name = min(faults, key=lambda fault: fault[0])
            seen = value.item() if isinstance(value, np.generic) else value
            return InputError(
                f"{name} at row {start + row}: {shown(seen)} {error_message(read, value)}"
            )
    raise AssertionError("a value was refused, but no row holds it")
