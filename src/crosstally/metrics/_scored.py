"""A truth beside numbers, such as scores or probabilities: the checks that those metrics share."""

from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Mask
from crosstally._encoding.classes import OPEN
from crosstally._encoding.columns import encode
from crosstally._encoding.labels import types_in
from crosstally._errors import InputError
from crosstally._running.arrays import count_arrays
from crosstally.metrics import _inputs
from crosstally.metrics._conventions import InputTypeError, not_finite, require_array

NEEDS_COLUMNS = "`y_score` needs to be of shape `(n_samples, n_classes)`, with a column a class."


class Truth:
    """`type` is scikit-learn's name for it. Only binary and multiclass truths have `labels`."""

    def __init__(self, y_true: Any) -> None:
        self.values = values = _inputs.as_array(y_true, "y_true")
        require_samples(values, "y_true")
        self.type = _inputs.target_type(values, "y_true")
        self.labels: list[Any] = []
        if self.type != _inputs.LABELS:
            return
        if isinstance(values, np.ndarray):
            self.values = values = values.reshape(-1)
        try:
            self.labels = _distinct(values)
        except InputError as refusal:
            if not _inputs.is_continuous(values, "y_true"):
                raise InputTypeError(str(refusal)) from None
            self.type = "continuous"
        else:
            self.type = "binary" if len(self.labels) <= 2 else "multiclass"

    def require(self, *types: str) -> None:
        if self.type not in types:
            raise InputError(f"{self.type} format is not supported")

    def equals(self, label: Any) -> Mask:
        if label not in self.labels:
            return np.zeros(len(self.values), np.bool_)
        if isinstance(self.values, np.ndarray) and self.values.dtype.kind != "O":
            return self.values == label  # type: ignore[no-any-return]
        return self.positions(self.labels) == self.labels.index(label)  # type: ignore[no-any-return]

    def positions(self, classes: list[Any]) -> Codes:
        """Each sample's place among sorted classes, which hold every label."""
        values = self.values
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            if len(classes) == 2:
                return self.equals(classes[1]).view(np.uint8)
            if values.dtype.kind in "iu" and classes == list(range(len(classes))):
                return _inputs.native(values)
        coded, place = encode(values).compact(), {label: at for at, label in enumerate(classes)}
        return np.array([place[label] for label in coded.listed()]).take(coded.codes)

    def usual_positive(self) -> int:
        """The positive label where none is named."""
        if set(self.labels) <= {0, 1} or set(self.labels) <= {-1, 1}:
            return 1
        raise InputError(
            f"y_true takes value in {{{', '.join(map(repr, self.labels))}}} and pos_label is not "
            "specified: either make y_true take value in {0, 1} or {-1, 1} or pass pos_label "
            "explicitly."
        )

    def classes_of(self, columns: int, labels: Any, wording: tuple[str, str]) -> list[Any]:
        """Those of the columns. `wording` is for a wrong number in the truth, and in `labels`."""
        if labels is None:
            if len(self.labels) != columns:
                raise InputError(
                    wording[0].format(len(self.labels), columns) + ". List them all in `labels`."
                )
            return self.labels
        classes = listed_labels(labels)
        if len(set(classes)) < len(classes):
            raise InputError("Parameter 'labels' must be unique.")
        if classes != sorted(classes):
            raise InputError("Parameter 'labels' must be ordered.")
        if len(classes) != columns:
            raise InputError(wording[1].format(len(classes), columns) + ".")
        if not set(self.labels) <= set(classes):
            raise InputError("'y_true' contains labels not in parameter 'labels'.")
        return classes


def _distinct(values: Any) -> list[Any]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biu":
        low, high = values.min().item(), values.max().item()
        if high - low <= 1:
            return sorted({low, high})
    columns = count_arrays({"y_true": values}).keys.columns
    if len(types_in(columns)) > 1:
        raise InputError("Mix of label input types (string and number) in y_true.")
    return OPEN.arrange(columns).labels.tolist()  # type: ignore[no-any-return]


def listed_labels(labels: Any) -> list[Any]:
    require_array("labels", labels)
    return one_column(np.asarray(labels), "labels").tolist()  # type: ignore[no-any-return]


def require_samples(values: Any, name: str) -> None:
    if not len(values) or 0 in getattr(values, "shape", ()):
        raise InputError(f"Found array with 0 sample(s) or columns in {name}, but one is required.")


def as_numbers(values: Any, name: str) -> Array:
    """One or two dimensions, in a type that kernels take. Nothing is known yet of NaN."""
    array = np.asarray(_inputs.as_array(values, name))
    if array.ndim > 2:
        raise InputError(f"Found array with dim {array.ndim}, but {name} may have at most 2.")
    require_samples(array, name)
    if array.dtype.kind == "b":
        return array.astype(np.uint8, order="C")
    return _inputs.native(array if array.dtype.kind in "iuf" else array.astype(np.float64))


def as_floats(values: Any, name: str) -> Floats:
    array = as_numbers(values, name)
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def finite_range(values: Array, name: str) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if not -np.inf < low <= high < np.inf:
        raise not_finite(name, values)
    return low, high


def one_column(values: Array, name: str) -> Array:
    if values.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} should be a 1d array, got an array of shape {values.shape}.")
    return values.reshape(-1)


def float_weights(sample_weight: Any, *targets: Any) -> Floats | None:
    if sample_weight is None:
        return None
    return np.require(_inputs.as_weights(sample_weight, *targets), np.float64, ["C", "A"])


def total_weight(weights: Floats | None, samples: int) -> float:
    if not (total := samples if weights is None else float(weights.sum())):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return total


def column_weights(sample_weight: Any, *targets: Any) -> Floats | None:
    """The ranking metrics also take weights as a matrix of one column."""
    if sample_weight is not None:
        sample_weight = one_column(as_numbers(sample_weight, "sample_weight"), "sample_weight")
    return float_weights(sample_weight, *targets)


def sum_to_one(probabilities: Array, tolerance: float) -> bool:
    sums = np.einsum("ij->i", probabilities, dtype=np.float64)
    return bool(max(sums.max() - 1, 1 - sums.min()) <= tolerance + 1e-8)
