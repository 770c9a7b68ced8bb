"""Recognising and dating a harness's JSON files, and reporting those that are damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crosstally._errors import InputError

HEAD_BYTES = 4096


def has_leading_keys(path: Path, *keys: str) -> bool:
    """Whether a JSON file names all of `keys` near its start, even if it is cut off later."""
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return all(f'"{key}"'.encode() in head for key in keys)


def modification_time(path: Path) -> str:
    """Text that sorts files by when they were written, and then by path."""
    return f"{path.stat().st_mtime_ns:020d} {path}"


@contextmanager
def expecting_layout(path: Path, harness: str) -> Iterator[None]:
    """Report a missing or mistyped field, without the cause, which could quote the file."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{path} is damaged: a field that {harness} writes is missing or has another type."
        ) from None
