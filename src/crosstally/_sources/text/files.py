"""A text file: delimited, or JSON Lines."""

import contextlib
from collections.abc import Iterator, Sequence

from crosstally._sources.files import File
from crosstally._sources.parts import Piece
from crosstally._sources.text import delimited, json_lines
from crosstally._sources.text.dialect import Dialect
from crosstally._sources.text.lines import Lines


class TextFile:
    """With no `is_json`, which a file's extension gives, an opening brace tells."""

    def __init__(self, file: File, is_json: bool | None, dialect: Dialect) -> None:
        self.file, self.size, self._is_json = file, file.size, is_json
        self._dialect = dialect
        self._piped = Lines(file) if file.pipe else None

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        with self._open() as lines:
            if self._holds_json(lines):
                return json_lines.names(lines, wanted)
            return delimited.names(lines, wanted, self._dialect)

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        with self._open() as lines:
            if self._holds_json(lines):
                yield from json_lines.pieces(lines, columns, self._open_again)
            else:
                yield from delimited.pieces(lines, columns, self._dialect)

    def _open(self) -> contextlib.AbstractContextManager[Lines]:
        if self._piped:
            return contextlib.nullcontext(self._piped)
        return contextlib.closing(Lines(self.file))

    def _open_again(self) -> Iterator[Lines]:
        if not self._piped:
            with self._open() as lines:
                yield lines

    def _holds_json(self, lines: Lines) -> bool:
        if self._is_json is None and not (self._dialect.columns or self._dialect.separator):
            return lines.peek(1 << 12).lstrip().startswith((b"{", b"[{"))
        return bool(self._is_json)
