"""Take what scikit-learn takes as labels and weights, and refuse what it refuses."""

from typing import Any

import numpy as np

from crosstally._arrays import Array, Floats
from crosstally._encoding.columns import Column, as_column, as_numpy, encode, library_of
from crosstally._encoding.labels import Label, NotALabel, plain
from crosstally._errors import InputError
from crosstally._kernels.indicators import has_only
from crosstally.metrics._conventions import (
    is_sparse,
    not_finite,
    require_array,
    require_same_length,
)

INDICATORS = "multilabel-indicator"
LABELS = "binary or multiclass"


def as_array(values: Any, name: str, *, may_be_sparse: bool = False) -> Any:
    """A NumPy array, a CSR matrix, or a column of text or categories that is best left as it is."""
    if type(values) is not np.ndarray:
        require_array(name, values, may_be_sparse=may_be_sparse)
        if is_sparse(values):
            return _canonical(values)
        is_column = len(getattr(values, "shape", (0,))) == 1
        if is_column and library_of(values) in ("pandas", "polars", "pyarrow"):
            column = as_column(values, name)
            if isinstance(column, np.ndarray) or (len(column) and isinstance(first(column), str)):
                return as_array(column, name) if isinstance(column, np.ndarray) else column
        values = _as_numpy(values, name)
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported, but {name} holds complex numbers.")
    if not values.ndim:
        raise TypeError(f"{name} must be a collection of samples, not a single value.")
    return values


def first(column: Column) -> Any:
    return encode(column[:1]).tolist()[0]


def target_type(values: Any, name: str) -> str:
    """scikit-learn's name for the kind of target. Whether labels are whole is found in counting."""
    if is_sparse(values):
        if values.ndim == 2 and values.shape[1] > 1:
            stored = values.data
            is_set = _are_indicators(stored) and (
                not len(stored) or stored.min() == stored.max() or 0 in (stored.min(), stored.max())
            )
            return INDICATORS if is_set else _multioutput(stored, name)
        raise TypeError("Sparse input is only supported when targets are of multilabel type.")
    if not isinstance(values, np.ndarray):
        return LABELS
    kind = values.dtype.kind
    if kind in "SO" and values.size:
        entry = values.flat[0]
        if isinstance(entry, bytes):
            raise TypeError(
                "Support for labels represented as bytes is not supported. Decode them to text."
            )
        if isinstance(entry, list | tuple):
            raise InputError(_RAGGED)
        if not isinstance(entry, str):
            return "unknown"
    if values.ndim == 1 or values.shape[1:] == (1,):
        return LABELS
    if values.ndim > 2 or not values.shape[1]:
        return "unknown"
    return INDICATORS if _are_indicators(values) else _multioutput(values, name)


def full_type(values: Any, kind: str, name: str) -> str:
    """`kind`, with labels told apart as binary, multiclass or continuous. For messages only."""
    if kind != LABELS:
        return kind
    if isinstance(values, np.ndarray):
        values = values.reshape(-1)
        if is_continuous(values, name):
            return "continuous"
    return "binary" if len(set(encode(values).compact().listed())) <= 2 else "multiclass"


def as_weights(sample_weight: Any, *targets: Any) -> Array:
    """Negative weights are allowed here. Sums of integer weights stay integers in some results."""
    require_array("sample_weight", sample_weight)
    weights: Floats = as_array(_as_numpy(sample_weight, "sample_weight"), "sample_weight")
    require_same_length(*targets, weights)
    if weights.ndim != 1:
        raise InputError("Sample weights must be 1D array or scalar, one weight for each sample.")
    if weights.dtype.kind not in "biuf":
        weights = weights.astype(np.float64)
    lowest, highest = float(weights.min()), float(weights.max())
    if not -np.inf < lowest <= highest < np.inf:
        raise not_finite("sample_weight", weights)
    if lowest == highest == 0:
        raise InputError("Sample weights must contain at least one non-zero number.")
    return weights


def any_label(value: Any) -> Label:
    """Fractions are labels too, where only the grouping of rows matters."""
    label = plain(value)
    if label is None:
        raise NotALabel("is missing: the input contains NaN or None.")
    return label


def with_plain_labels(values: Any, name: str) -> Column:
    """Dates and bytes become their ranks, and floats must be finite."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "mMS":
            return np.unique(values, return_inverse=True)[1]
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise not_finite(name, values)
    return values


_RAGGED = (
    "You appear to be using a legacy multi-label data representation. Sequence of sequences are "
    "no longer supported; use a binary array or sparse matrix instead."
)


def _as_numpy(values: Any, name: str) -> Array:
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    try:
        array = as_numpy(values, name)
    except InputError:
        if isinstance(values, list | tuple):
            raise InputError(_RAGGED) from None
        raise
    if array.dtype.kind == "O" and library_of(values) == "pandas":
        # Nullable numbers reach NumPy as objects.
        dtypes = values.dtypes if array.ndim == 2 else [values.dtype]
        if all(dtype.kind in "biuf" for dtype in dtypes):
            return np.asarray(values.to_numpy(np.float64, na_value=np.nan))
    return array


def _canonical(matrix: Any) -> Any:
    matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _are_indicators(values: Array) -> bool:
    """Whether there are at most two values, and they are whole."""
    if values.dtype.kind not in "iuf" or not values.size:
        return values.dtype.kind in "biuf"
    flat = native(values.ravel("K"))
    if has_only(flat, 0, 1):
        return True
    ends = flat.min(), flat.max()
    return all(float(end).is_integer() for end in ends) and has_only(flat, *ends)


def native(values: Array) -> Array:
    """As kernels read it."""
    is_odd_float = values.dtype.kind == "f" and values.itemsize not in (4, 8)
    return np.require(values, float if is_odd_float else values.dtype.newbyteorder("="), ["C", "A"])


def is_continuous(values: Any, name: str) -> bool:
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return False
    if not np.isfinite(values).all():
        raise not_finite(name, values)
    return bool((values != np.trunc(values)).any())


def _multioutput(values: Array, name: str) -> str:
    return "continuous-multioutput" if is_continuous(values, name) else "multiclass-multioutput"
