"""The errors and warnings that callers see."""

import contextlib
import sys
import warnings
from collections.abc import Iterable, Iterator
from types import FrameType

_LONGEST_SHOWN = 80


class InputError(ValueError):
    """The input cannot be scored. The message names the cause and the way out."""

    __module__ = "crosstally"


class UndefinedMetricWarning(UserWarning):
    """A metric has a zero denominator, so its value is NaN or infinite."""

    __module__ = "crosstally"


def warn(message: str, category: type[Warning] = UndefinedMetricWarning) -> None:
    """Warn at the first caller outside this package, however deep the call went."""
    level = 2
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "crosstally":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


class MissingPackage(ImportError):
    """An optional package is not installed. The message says what to install."""


@contextlib.contextmanager
def requiring(package: str, feature: str, target: str = "") -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingPackage(
            f"{feature} needs {package}: pip install {target or package}"
        ) from error


def requiring_extra(extra: str, feature: str) -> contextlib.AbstractContextManager[None]:
    return requiring(
        f"the extra crosstally[{extra}]", feature, f"'.[{extra}]' (in a clone of crosstally)"
    )


def shown(value: object) -> str:
    """A user's value for a message: quoted, escaped and short."""
    text = repr(value)
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."


def listing(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    import difflib

    by_folded = {option.strip().casefold(): option for option in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    guess = f"Did you mean {shown(by_folded[close[0]])}? " if close else ""
    return f"{guess}There are: {listing(by_folded.values(), most=20) or 'none'}."
