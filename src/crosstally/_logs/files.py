"""A file on disk, and the errors of reading it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from crosstally._errors import InputError


@dataclass(frozen=True)
class File:
    name: str
    size: int | None

    def open_stream(self) -> Any:
        return pa.input_stream(self.name, compression=None)

    def open_random(self) -> Any:
        return pa.OSFile(self.name)


@contextlib.contextmanager
def reading(origin: str) -> Iterator[None]:
    """Report what a reader raises as bad input, under the source's name."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{origin} is not UTF-8 text: {error}.") from error
    except (OSError, pa.ArrowException) as error:
        if isinstance(error, MemoryError):
            raise
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{origin} cannot be read, or is damaged or cut short: {cause}") from error
