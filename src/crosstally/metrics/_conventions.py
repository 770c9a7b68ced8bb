"""Errors and warnings that scikit-learn's classes catch. It is imported only when one is raised."""

import functools
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from crosstally._errors import InputError, UndefinedMetricWarning, listing, shown, warn


class InputTypeError(InputError, TypeError):
    """For input on which scikit-learn raises either of the two."""


@functools.cache
def _undefined_warning() -> type[Warning]:
    try:
        from sklearn.exceptions import UndefinedMetricWarning as Theirs
    except ImportError:
        return UndefinedMetricWarning
    place = {"__module__": __name__, "__qualname__": "_SharedWarning"}
    return type("UndefinedMetricWarning", (UndefinedMetricWarning, Theirs), place)


def __getattr__(name: str) -> type[Warning]:
    """Lets pickle find the class, which is made on first use to spare importing scikit-learn."""
    if name != "_SharedWarning":
        raise AttributeError(name)
    return _undefined_warning()


def warn_undefined(message: str) -> None:
    warn(message, _undefined_warning())


def require(is_valid: object, name: str, expected: str, value: Any) -> None:
    if is_valid:
        return
    message = f"The {name!r} parameter must be {expected}. Got {shown(value)} instead."
    try:
        from sklearn.utils._param_validation import InvalidParameterError
    except ImportError:
        raise InputTypeError(message) from None
    raise InvalidParameterError(message)


def require_option(name: str, value: Any, options: Collection[str | None]) -> None:
    if not (isinstance(value, str | None) and value in options):
        require(False, name, f"one of {listing(options)}", value)


def require_flag(name: str, value: Any) -> None:
    require(isinstance(value, bool | np.bool_), name, "a boolean", value)


def require_label(name: str, value: Any) -> None:
    require(isinstance(value, numbers.Real | str | np.bool_), name, "a number or text", value)


def require_at_least_zero(name: str, value: Any, *, may_be_infinite: bool = False) -> None:
    is_valid = is_real(value) and value >= 0 and (may_be_infinite or value < np.inf)
    require(is_valid, name, "a number that is not negative", value)


def require_array(name: str, value: Any, *, may_be_sparse: bool = False) -> None:
    if type(value) is np.ndarray:
        return
    is_sized = hasattr(value, "__len__") or hasattr(value, "__array__")
    is_valid = may_be_sparse if is_sparse(value) else is_sized and not np.isscalar(value)
    require(is_valid, name, "an array-like", value)


def is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real)


def is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")


def require_same_length(*arrays: Any) -> int:
    lengths = [array.shape[0] if is_sparse(array) else len(array) for array in arrays]
    if len(set(lengths)) > 1:
        raise InputError(f"Found input variables with inconsistent numbers of samples: {lengths}.")
    return int(lengths[0])


def not_finite(name: str, values: Any) -> InputError:
    problem = "NaN" if np.isnan(values).any() else "infinity or a value too large for a float"
    return InputError(f"Input {name} contains {problem}.")
