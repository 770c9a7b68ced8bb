"""A text file as blocks of whole lines."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._arrays import Array
from crosstally._errors import InputError
from crosstally._kernels.text import PADDING, count_lines, squeeze_blanks
from crosstally._sources.changes import changed
from crosstally._sources.files import ENCODING_HINT, File, reading

LONGEST_ROW = 32 << 20
_SAMPLE_BYTES = 1 << 15
_BOM = b"\xef\xbb\xbf"


class Lines:
    """Hands out a stream's bytes up to line ends. What a reader cannot use yet, it puts back."""

    def __init__(self, file: File) -> None:
        self.name, self._file = file.name, file
        # For each read, where it ended in the file and a checksum of the bytes before that place.
        self._samples: list[tuple[int, int]] = []
        self.line = 1  # The number of the first line that has not been handed out.
        self.at_end = False
        # A quote and an escape, if runs of blanks outside them are handed out as one space.
        self.squeezes_with: tuple[int, int] | None = None
        with reading(self.name):
            self._raw, self._is_pipe = file.open_random(), file.pipe is not None
            self._stream: Any = file.decode(file.unpack(self._raw))
            self._held = bytes(self._stream.read(len(_BOM))).removeprefix(_BOM)
        self._position = 0

    def blocks(self, size: int) -> Iterator[Array]:
        """Padded text, with about `size` new bytes at a time. The caller advances `line`."""
        while not self.at_end:
            if len(self._held) > LONGEST_ROW + size:
                raise self.too_long()
            block = self._read(max(size, min(len(self._held), LONGEST_ROW >> 2)))
            text = block[:-PADDING]
            end = len(text) if self.at_end else _end_of_lines(text)
            self._held = bytes(text[end:])
            if self.squeezes_with:
                end = squeeze_blanks(text[:end], *self.squeezes_with)
            if end:
                block[end : end + PADDING] = 0
                yield block[: end + PADDING]

    def peek(self, size: int) -> bytes:
        head = bytes(next(self.blocks(size), b"")[:-PADDING])
        if b"\0" in head[:4]:
            raise InputError(f"{self.name} is not UTF-8 text. {ENCODING_HINT}")
        self.put_back(head)
        return head

    def rest(self, most: int) -> bytes | None:
        """All that is left, or None if it is more than this."""
        parts = [self._held]
        with reading(self.name):
            while sum(map(len, parts)) <= most and (more := self._stream.read(1 << 24)):
                parts.append(more)
            self._file.check_unchanged()
        return b"".join(parts) if sum(map(len, parts)) <= most else None

    def put_back(self, unused: bytes) -> None:
        self._held = unused + self._held
        self.at_end = self.at_end and not unused

    def start(self, size: int) -> bytes:
        """The next bytes, whether or not they end a line."""
        with reading(self.name):
            self._held += self._stream.read(max(size - len(self._held), 0))
        return bytes(self._held[:size])

    def bytes_read(self) -> int:
        """From the file itself, since the last call."""
        if self._is_pipe:
            return 0
        before, self._position = self._position, int(self._raw.tell())
        return self._position - before

    def too_long(self) -> InputError:
        return InputError(
            f"{self.name}, the row on line {self.line} is past the limit of "
            f"{LONGEST_ROW >> 20} MB. The likely cause is an unclosed quote, which --quote none "
            "reads as text, or a file that does not hold a row on each line, such as a JSON "
            "document, which needs --records."
        )

    def skip(self, size: int) -> None:
        """Pass over bytes that `peek` has shown."""
        self.line += count_lines(self._held[:size])
        self._held = self._held[size:]

    def close(self) -> None:
        self._stream.close()

    def _read(self, size: int) -> Array:
        """What is held and `size` more bytes, with room for padding."""
        held, end = len(self._held), len(self._held) + size
        block = pooled(end + PADDING, np.uint8)
        with reading(self.name), block.data as view:
            view[:held] = self._held
            while held < end and (got := self._stream.readinto(view[held:end])):
                held += got
            self.at_end = held < end
            self._check_only_appended()
        return block[: held + PADDING]

    def _check_only_appended(self) -> None:
        """A file that has grown must still hold what was read from it. Samples of that tell."""
        if self._file.stamp is None or self._file.contents is not None:
            return
        if self._file.store is not None:  # Each look at it is a request.
            if self.at_end:
                self._file.check_unchanged()
            return
        position = int(self._raw.tell())
        ends = [position] if self._samples else [min(position, _SAMPLE_BYTES), position]
        due = self._samples if self.at_end else self._samples[-1:]
        new = [(end, self._checksum(end)) for end in ends]
        if self._file.has_grown() and any(self._checksum(end) != crc for end, crc in due):
            raise changed(self.name)
        self._samples += new

    def _checksum(self, end: int) -> int:
        position, start = self._raw.tell(), max(end - _SAMPLE_BYTES, 0)
        self._raw.seek(start)
        sample = self._raw.read(end - start)
        self._raw.seek(position)
        return zlib.crc32(sample)


def pooled(size: int, dtype: type[np.generic]) -> Array:
    """An empty array from Arrow's pool. NumPy's would fault in fresh pages for each block."""
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(dtype).itemsize), dtype)


def _end_of_lines(text: Array) -> int:
    """The place after the last line end, or 0."""
    # A carriage return at the very end may be the first half of a line end.
    stop = len(text) - int(text[-1] == ord("\r"))
    for end in range(stop, 0, -_SAMPLE_BYTES):
        start = max(end - _SAMPLE_BYTES, 0)
        part = bytes(text[start:end])
        if (last := max(part.rfind(b"\n"), part.rfind(b"\r"))) >= 0:
            return start + last + 1
    return 0


def check_utf8(data: Array, name: str, first_line: int) -> None:
    """Arrow checks without a copy, and without the GIL."""
    offsets = pa.py_buffer(np.array([0, len(data)]))
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(data)]).validate(
            full=True
        )
    except pa.ArrowInvalid:
        decoded(bytes(data), name, first_line)


def decoded(data: bytes, name: str, first_line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + count_lines(data[: error.start])
        raise InputError(f"{name}, line {line} is not UTF-8 text. {ENCODING_HINT}") from None
