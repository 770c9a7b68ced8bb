"""A file or a pipe, and the errors of reading it."""

import contextlib
import functools
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from crosstally._errors import InputError
from crosstally._sources.changes import Stamp, changed

ENCODING_HINT = "Name its encoding with --encoding, such as cp1252 or utf-16."


@dataclass(frozen=True)
class File:
    name: str
    size: int | None
    path: str = ""  # Absolute, so that a worker in another folder finds it.
    store: Any = None  # A pyarrow filesystem, if the file is not local.
    compression: str | None = None
    encoding: str | None = None
    pipe: Any = None  # An open stream that can be read only once.
    contents: Any = None  # The bytes, if they are in memory.
    stamp: Stamp | None = None  # Of the version that was found, and that every reader must see.

    @contextlib.contextmanager
    def opened(self) -> Iterator[Any]:
        """The raw bytes, for a format to which no rows can be appended."""
        with reading(self.name):
            try:
                with self.open_random() as raw:
                    yield raw
            except Exception:
                self.check_unchanged()  # A change is the likelier cause, and the clearer message.
                raise
            self.check_unchanged()

    def check_unchanged(self) -> None:
        if self.has_grown():
            raise changed(self.name)

    def has_grown(self) -> bool:
        """Whether it is longer than when it was found. Any other change is an error."""
        if self.stamp is None or self.contents is not None:
            return False
        try:
            if self.store is None:
                now = Stamp.of_path(self.path)
            else:
                now = Stamp.of_object(self.store.get_file_info(self.path))
        except FileNotFoundError:
            return False  # What is open is still whole, and opening it again will fail.
        if self.stamp.is_same_file(now):
            if (now.size, now.modified) == (self.stamp.size, self.stamp.modified):
                return False
            if self.store is None and now.size > self.stamp.size:
                return True
        raise changed(self.name)

    def open_random(self) -> Any:
        if self.contents is not None:
            return pa.BufferReader(self.contents)
        if self.store is not None:
            return self.store.open_input_file(self.path)
        return self.pipe or pa.OSFile(self.path)

    def unpack(self, raw: Any) -> Any:
        return pa.CompressedInputStream(raw, self.compression) if self.compression else raw

    def decode(self, stream: Any) -> Any:
        if self.encoding is None:
            return stream
        return pa.transcoding_input_stream(stream, self.encoding, "utf-8")

    def seekable(self) -> "File":
        """For formats that are read from the end: a pipe or an archive is taken into memory."""
        if not (self.compression or self.pipe):
            return self
        with self.opened() as raw:
            contents = b"".join(iter(functools.partial(self.unpack(raw).read, 1 << 22), b""))
        return replace(self, compression=None, pipe=None, contents=contents)


class Rejoined(io.RawIOBase):
    """A pipe, with the bytes that were already taken from it put back in front."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
        size = len(data)
        buffer[:size] = data
        # One system call at a time, since Ctrl-C is only noticed between them.
        while size < len(buffer) and (got := self._rest.readinto1(memoryview(buffer)[size:])):
            size += got
        return size


@contextlib.contextmanager
def reading(origin: str) -> Iterator[None]:
    """Report what a reader raises as bad input, under the source's name."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{origin} does not fit its --encoding: {error}.") from error
    except (OSError, pa.ArrowException) as error:
        if isinstance(error, MemoryError):
            raise
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{origin} cannot be read, or is damaged or cut short: {cause}") from error
