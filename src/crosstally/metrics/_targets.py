"""A truth and a prediction, counted once: as labels, or as matrices of indicators."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes, Floats
from crosstally._encoding.classes import OPEN, Classes
from crosstally._encoding.labels import types_in
from crosstally._errors import InputError, listing
from crosstally._formulas.table import ClassCounts, Layout, Table
from crosstally._kernels import indicators
from crosstally._kernels.pool import map_in_order, slices, thread_count
from crosstally._running.arrays import count_arrays, count_margins
from crosstally._tallies.counts import Counts
from crosstally.metrics import _inputs
from crosstally.metrics._conventions import (
    InputTypeError,
    is_sparse,
    require_array,
    require_same_length,
)

_SLICE_ROWS = 1 << 16


class LabelTargets:
    """One label for each sample."""

    def __init__(self, truth: Any, predicted: Any, weights: Floats | None) -> None:
        self.weights = weights
        sides = {"y_true": truth, "y_pred": predicted}
        for name, side in sides.items():
            if isinstance(side, np.ndarray):
                sides[name] = side if side.ndim == 1 else side[:, 0]
        self._sides = sides
        self._margins = None if weights is not None else count_margins(*sides.values())
        self.present: list[Any] = (
            self._margins.labels if self._margins else self._classes.labels.tolist()
        )

    @cached_property
    def counts(self) -> Counts:
        counts = count_arrays(self._sides, None, self.weights, trust_weights=True)
        if len(types_in(counts.keys.columns)) > 1:
            raise InputError("Mix of label input types (string and number) in the targets.")
        return counts

    @cached_property
    def _classes(self) -> Classes:
        return OPEN.arrange(self.counts.keys.columns)

    @property
    def ranks(self) -> Sequence[Codes]:
        return self._classes.ranks

    @property
    def type(self) -> str:
        return "binary" if len(self.present) <= 2 else "multiclass"

    @property
    def names(self) -> list[str]:
        """In the truth's type, unless the predictions bring a label of their own."""
        sides = list(self._sides.values())
        if self._margins or len(np.unique(self.ranks[0])) == len(self.present):
            sides.pop()
        kinds = {side.dtype.kind if isinstance(side, np.ndarray) else "O" for side in sides}
        if not kinds <= set("biuf"):
            return list(map(str, self.present))
        convert = float if "f" in kinds else bool if kinds == {"b"} else int
        return [str(convert(label)) for label in self.present]

    @cached_property
    def table(self) -> Any:
        """For the formulas that need only margins."""
        if self._margins:
            return self._margins
        layout = Layout.for_one_group(
            self.ranks, len(self.present), np.arange(len(self.present), dtype=np.float64)
        )
        return Table(layout, self.counts.amounts[None])

    def mismatches(self) -> tuple[float, float, float]:
        """The weight of the right samples, of the wrong samples, and of the wrong labels."""
        if self._margins:
            wrong = float(self._margins.fn.sum())
            return float(self._margins.tp.sum()), wrong, wrong
        agrees, amounts = self.ranks[0] == self.ranks[1], self.counts.amounts
        wrong = float(amounts @ ~agrees)
        return float(amounts @ agrees), wrong, wrong

    def outcomes(self, labels: Any, by_sample: bool) -> ClassCounts:
        if by_sample:
            raise InputError(
                "Samplewise metrics are not available outside of multilabel classification."
            )
        table = self.table
        sums = np.array([table.tp[0], table.fn[0], table.fp[0], table.tn[0]])
        if labels is not None:
            absent = np.array([[0.0], [0], [0], [table.total[0, 0]]])
            sums = np.concatenate([sums, absent], axis=1)[:, self._positions(labels)]
        # scikit-learn's counts are floats if there are weights, or if no sample is right.
        is_whole = self.weights is None and table.tp.any()
        return ClassCounts(*(sums.astype(np.int64) if is_whole else sums))

    def only(
        self, labels: Any, truth_name: str = "y_true"
    ) -> tuple[list[Array], Array | slice, int]:
        """The cells within `labels`: their positions there, which they are, and the label count."""
        if labels is None:
            return list(self.ranks), slice(None), len(self.present)
        listed = as_labels(labels)
        if not listed:
            raise InputError("'labels' should contain at least one label.")
        position = {label: at for at, label in enumerate(listed)}
        recode = np.array([position.get(label, -1) for label in self.present])
        truth, predicted = recode[self.ranks[0]], recode[self.ranks[1]]
        if truth.max() < 0:
            raise InputError(_NONE_IN_TRUTH[truth_name])
        keep = (truth >= 0) & (predicted >= 0)
        return [truth[keep], predicted[keep]], keep, len(listed)

    def exact_amounts(self) -> Array:
        """Integer weights have integer sums, unless those would overflow."""
        amounts = self.counts.amounts
        if self.weights is None or self.weights.dtype.kind == "f":
            return amounts
        largest = np.abs(amounts).max()
        if largest < 2**53:
            return amounts.astype(np.int64)
        # Floats would drop digits, so the weights are summed 16 bits at a time.
        exact = np.zeros(len(amounts), object)
        for shift in range(0, 64, 16):
            digits = self.weights.astype(object) >> shift
            digits = digits if shift == 48 else digits & 0xFFFF
            sums = count_arrays(self._sides, None, digits, trust_weights=True).amounts
            exact += sums.astype(np.int64).astype(object) << shift
        return exact.astype(np.int64) if max(map(abs, exact)) < 2**63 else amounts

    def _positions(self, labels: Any) -> list[int]:
        listed = as_labels(labels)
        if isinstance(self.present[0], str):
            listed = list(map(str, listed))
        elif any(not isinstance(label, int | float) for label in listed):
            raise InputError(f"labels holds {listing(listed)}, but the targets are numbers.")
        position = {label: at for at, label in enumerate(self.present)}
        return [position.get(label, -1) for label in listed]


class IndicatorTargets:
    """A row for each sample and a column for each label."""

    type = _inputs.INDICATORS

    def __init__(self, truth: Any, predicted: Any, weights: Floats | None) -> None:
        if truth.shape != predicted.shape:
            raise InputError("Multi-label binary indicator input with different numbers of labels.")
        self.weights, self._sides = weights, (truth, predicted)
        self.present: list[Any] = list(range(truth.shape[1]))
        self.names = list(map(str, self.present))

    def lacks_zero(self) -> bool:
        """Rates take every entry but 0 as set, which makes all of a ±1 matrix positive."""
        dense = (side for side in self._sides if not is_sparse(side))
        return any(0 != side.min() != side.max() != 0 for side in dense)

    def mismatches(self) -> tuple[float, float, float]:
        truth, predicted, both, same = self._count(self._sides, True, None)
        differing = truth + predicted - both - same
        shares = np.array([differing == 0, differing != 0, differing / len(self.present)])
        right, wrong, labels = (shares if self.weights is None else shares * self.weights).sum(
            axis=1
        )
        return float(right), float(wrong), float(labels)

    def outcomes(self, labels: Any, by_sample: bool) -> ClassCounts:
        sides = self._sides
        if labels is not None:
            chosen = np.asarray(labels)
            if len(chosen) and not 0 <= chosen.min() <= chosen.max() < len(self.present):
                last = len(self.present) - 1
                problem = (
                    f"{chosen.max()} > {last}" if chosen.max() > last else f"{chosen.min()} < 0"
                )
                raise InputError(
                    f"All labels must be in [0, n labels) for multilabel targets. Got {problem}"
                )
            sides = sides[0][:, chosen], sides[1][:, chosen]
        rows, columns = sides[0].shape
        weights = np.ones(rows, np.int64) if self.weights is None else self.weights
        truth, predicted, both, _ = self._count(sides, by_sample, self.weights)
        total = weights * float(columns) if by_sample else weights.sum(dtype=np.float64)
        sums = [both, truth - both, predicted - both, total - truth - predicted + both]
        is_whole = self.weights is None or (by_sample and weights.dtype.kind in "biu")
        return ClassCounts(*(part.astype(np.int64) if is_whole else part for part in sums))

    @staticmethod
    def _count(sides: tuple[Any, Any], by_row: bool, weights: Floats | None) -> Array:
        length, columns = sides[0].shape
        if any(map(is_sparse, sides)):
            from scipy.sparse import csr_array

            sides = csr_array(sides[0]), csr_array(sides[1])

        def count(rows: slice) -> Array:
            size = rows.stop - rows.start
            share = np.ones(size) if weights is None else weights[rows].astype(np.float64)
            out = np.zeros((4, size if by_row else columns))
            if is_sparse(sides[0]):
                starts = slice(rows.start, rows.stop + 1)
                a, b = ((side.indptr[starts], side.indices, side.data) for side in sides)
                if not indicators.count_sparse(a, b, columns, share, by_row, out):
                    raise InputError("A sparse matrix has a column index beyond its shape.")
            else:
                first, second = (_inputs.native(side[rows]) for side in sides)
                indicators.count_dense(first, second, share, by_row, out)
            return out

        parts = list(map_in_order(count, slices(length, _SLICE_ROWS), thread_count(None)))
        return np.concatenate(parts, axis=1) if by_row else np.asarray(np.sum(parts, axis=0))


Targets = LabelTargets | IndicatorTargets


def read_targets(
    y_true: Any, y_pred: Any, sample_weight: Any, *, may_be_sparse: bool = True
) -> Targets:
    truth = _inputs.as_array(y_true, "y_true", may_be_sparse=may_be_sparse)
    predicted = _inputs.as_array(y_pred, "y_pred", may_be_sparse=may_be_sparse)
    rows = require_same_length(truth, predicted)
    if not rows:
        raise InputError(
            "Found empty input array (e.g., `y_true` or `y_pred`) while a minimum of 1 sample is "
            "required."
        )
    kinds = _inputs.target_type(truth, "y_true"), _inputs.target_type(predicted, "y_pred")
    weights = None if sample_weight is None else _inputs.as_weights(sample_weight, truth, predicted)
    if kinds == (_inputs.INDICATORS, _inputs.INDICATORS):
        return IndicatorTargets(truth, predicted, weights)
    refusal = None
    if kinds == (_inputs.LABELS, _inputs.LABELS):
        try:
            return LabelTargets(truth, predicted, weights)
        except InputError as error:
            refusal = error
    first = _inputs.full_type(truth, kinds[0], "y_true")
    second = _inputs.full_type(predicted, kinds[1], "y_pred")
    if refusal and "continuous" not in (first, second):
        raise InputTypeError(str(refusal))
    if first == second:
        raise InputError(f"{first} is not supported as a target of classification metrics.")
    raise InputError(f"Classification metrics can't handle a mix of {first} and {second} targets.")


def read_labels(y_true: Any, y_pred: Any, sample_weight: Any) -> LabelTargets:
    targets = read_targets(y_true, y_pred, sample_weight, may_be_sparse=False)
    if isinstance(targets, IndicatorTargets):
        raise InputError(f"{targets.type} is not supported by this metric.")
    return targets


def as_labels(labels: Any) -> list[Any]:
    require_array("labels", labels)
    return np.asarray(labels).tolist()  # type: ignore[no-any-return]


_NONE_IN_TRUTH = {
    "y_true": "At least one label specified must be in y_true.",
    "y1": "At least one label in `labels` must be present in `y1`.",
}
