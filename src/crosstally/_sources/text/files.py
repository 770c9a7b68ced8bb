"""A text file: delimited, JSON Lines, or one JSON document."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from crosstally._sources.documents import LARGEST_DOCUMENT, Document, too_large
from crosstally._sources.files import File
from crosstally._sources.names import is_pattern, matches
from crosstally._sources.parts import Piece
from crosstally._sources.text import delimited, json_lines
from crosstally._sources.text.dialect import Dialect
from crosstally._sources.text.lines import Lines

# A list, or an object whose brace stands alone on its line.
_STARTS_DOCUMENT = re.compile(rb"\s*(\[|\{[ \t]*[\r\n])").match
_STARTS_JSON = re.compile(rb"\s*(\[\s*)?\{").match


class TextFile:
    """`is_json` says whether it is JSON Lines. If its extension does not tell, its start does."""

    def __init__(self, file: File, is_json: bool | None, dialect: Dialect) -> None:
        self.file, self.size, self._is_json = file, file.size, is_json
        self._dialect = dialect
        self._piped_document: Document | None = None
        # For each glob of columns, the fields of a JSON Lines file that it was matched against.
        self._globs: dict[str, Sequence[str]] = {}
        self._piped = Lines(file) if file.pipe else None

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        with self._open() as lines:
            if document := self._document(lines):
                return document.names(wanted)
            if self._holds_json(lines):
                names = json_lines.names(lines, wanted)
                for name in wanted:
                    if is_pattern(name) and not matches(name, names):
                        self._globs.setdefault(name, names)
                return names
            return delimited.names(lines, wanted, self._dialect)

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        with self._open() as lines:
            if document := self._document(lines):
                yield from document.pieces(columns, self.size or 0)
            elif self._holds_json(lines):
                yield from json_lines.pieces(lines, columns, self._globs, self._open_again)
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

    def _document(self, lines: Lines) -> Document | None:
        """If the file is one JSON value, and not one on each line."""
        if self._piped_document or not self._holds_json(lines):
            return self._piped_document
        records = self._dialect.records
        if not lines.start(1 << 12).strip():
            return None
        if not _STARTS_DOCUMENT(lines.start(1 << 12)) and (records is None or self._is_json):
            return None
        if not self.file.compression and (self.size or 0) > LARGEST_DOCUMENT:
            raise too_large(lines.name)
        if (text := lines.rest(LARGEST_DOCUMENT)) is None:
            raise too_large(lines.name)
        document = Document.parse(lines.name, text, records, self._dialect.invalid)
        self._piped_document = document if self._piped else None
        return document

    def _holds_json(self, lines: Lines) -> bool:
        is_told = self._dialect.columns or self._dialect.separator
        if self._is_json is None and ".json" in self.file.name.lower()[-10:]:
            return True
        if self._is_json is None and not is_told:
            return bool(_STARTS_JSON(lines.start(1 << 12)))
        return bool(self._is_json)
