"""CSV and its relatives.

The text is cut into blocks of whole rows, which are parsed on the pool: by a kernel if they have no
quotes, and otherwise by pyarrow. Cutting also finds what pyarrow would pass over: an unclosed
quote, and the line that a row is on.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._arrays import Array, Integers
from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.arrow import plain_array
from crosstally._encoding.coded import text_array
from crosstally._errors import InputError, listing, shown
from crosstally._kernels import text
from crosstally._kernels.text import (
    END,
    FIELDS,
    IS_BLANK,
    PADDING,
    START,
    SWALLOWS_ROWS,
    count_lines,
)
from crosstally._sources.files import reading
from crosstally._sources.names import find_column
from crosstally._sources.parts import Batch, Piece, no_rows
from crosstally._sources.text.dialect import BLANKS, Dialect
from crosstally._sources.text.header import Header, find_header, opening_rows, survey_header_rows
from crosstally._sources.text.lines import Lines, check_utf8, decoded, pooled
from crosstally._sources.text.repeated_headers import repeated_headers
from crosstally._sources.text.totals import (
    count_totals,
    ends_with_title,
    starts_like_data,
    title_of,
)

_HEAD_BYTES = 1 << 18
_TAIL_BYTES = 1 << 16
_TAIL_ROWS = 1000
_BLOCK_BYTES = 1 << 22
_QUOTE_HINT = (
    "If quotes are plain text in this file, use --quote none, and if a backslash comes before "
    "those inside a cell, --escape '\\'."
)


def names(lines: Lines, wanted: Sequence[str], dialect: Dialect) -> list[str]:
    return _peek_header(lines, wanted, dialect)[0].names


def pieces(lines: Lines, columns: Sequence[str], dialect: Dialect) -> Iterator[Piece]:
    header, head = _peek_header(lines, columns, dialect)
    if not header.names and not lines.peek(_HEAD_BYTES).strip(_blank_bytes(header)):
        yield no_rows()
        return
    hint = f" If it has no header use {dialect.columns_flag}, and for an odd separator --separator."
    positions = {name: find_column(name, header.names, lines.name, hint) for name in columns}
    if header.looks_like_data and dialect.header_rows is None:
        raise InputError(
            f"{lines.name}: the header looks like a row of data: {listing(header.names)}. If it is "
            f"data, name the columns with {dialect.columns_flag}. If it is the header, say so "
            "with --header-rows 1."
        )
    if extra_rows := _skip_header(lines, header, head, dialect):
        yield no_rows({"header": extra_rows})

    # The blocks that hold the last rows. They wait, if the very last row is to be skipped.
    tail: list[_Block] = []
    waits = dialect.last_row == "totals"
    for padded in lines.blocks(_BLOCK_BYTES):
        block = _Block(lines.name, lines.line, header, dialect, positions, padded)
        lines.line += block.cut(lines)
        block.size = lines.bytes_read()
        tail.append(block)
        if not waits:
            yield block.piece()
        while sum(len(later.data) for later in tail[1:]) >= _TAIL_BYTES and not block.is_blank():
            earliest = tail.pop(0)
            if waits:
                yield earliest.piece()
    if not tail and not extra_rows:
        yield no_rows()
    if tail and dialect.last_row != "data":
        _settle_last_rows(tail, dialect)
    if waits:
        yield from (block.piece() for block in tail)


def _skip_header(lines: Lines, header: Header, head: bytes, dialect: Dialect) -> int:
    """Pass over the header, and return how many rows it has beside that of the names."""
    # A joined file seldom has the same long header as the log, and must not lose rows to it.
    stated = None if dialect.is_joined else dialect.header_rows
    most = 2 if stated is None else stated - (0 if dialect.columns else 1)
    while True:
        below = opening_rows(decoded(head[header.end :], lines.name, 1), header.separator, dialect)
        rows = list(itertools.islice(below, most + 1))  # One more shows that these are whole.
        if stated is None or len(rows) > most:
            break
        if len(longer := lines.peek(_HEAD_BYTES)) == len(head):
            break
        head = longer
    if stated is None:
        most = survey_header_rows(header.names, [cells for cells, _ in rows])
    rows = rows[:most]
    lines.skip(header.end + (rows[-1][1] if rows else 0))
    return len(rows)


def _settle_last_rows(tail: Sequence["_Block"], dialect: Dialect) -> None:
    """Skip the rows of totals if the user has said so, and refuse to guess otherwise."""
    header, positions = tail[0].header, tail[0].positions
    if dialect.last_row is None:
        end = next(filter(None, (block.filled_end() for block in reversed(tail))), b"")
        if not ends_with_title(end, header.separator):
            return
    places = [(block, row) for block in tail for row in block.filled_rows()[-_TAIL_ROWS:]]
    if not (rows := [block.cells_in(row) for block, row in places]):
        return
    place, title = places[-1][0].place_of(places[-1][1]), title_of(rows[-1])
    count = count_totals(rows, positions.values())
    if dialect.last_row is None:
        if count and title not in dialect.labels:
            raise InputError(
                f"{place}: {shown(title)} marks the last row as totals. Skip it with --last-row "
                "totals, or score it with --last-row data."
            )
        return
    if not count and (dialect.has_several_files or dialect.has_join):
        # The option may be meant for another file, and this one must not lose a row to it.
        if dialect.is_joined or starts_like_data(rows[-1], rows[:-1]):
            return
        raise InputError(
            f"{place} starts with {shown(title)}, which may be a title or data. With several "
            "files, --last-row skips only rows with a title such as Total. Remove the rows of "
            "totals, or score the files one by one with --save and merge them."
        )
    for block, row in reversed(places[-max(count, 1) :]):
        block.end_at_totals(row)


def _blank_bytes(header: Header) -> bytes:
    return b' \t\r\n"' + header.separator.encode()


def _peek_header(lines: Lines, wanted: Sequence[str], dialect: Dialect) -> tuple[Header, bytes]:
    """The header, and the text in which it was found."""
    if dialect.separator == BLANKS:
        lines.squeezes_with = dialect.marks
    head = lines.peek(_HEAD_BYTES)
    header = find_header(decoded(head, lines.name, 1), wanted, lines.name, dialect)
    if any("\n" in name or "\r" in name for name in header.names):
        data = np.frombuffer(head[: header.end], np.uint8)
        if text.find_rows(data, ord(header.separator), *dialect.marks, 0, len(data))[1] >= 0:
            raise InputError(
                f"{lines.name} has a quote in its header that is never closed. {_QUOTE_HINT}"
            )
    return header, head


@dataclass
class _Block:
    name: str
    first_line: int
    header: Header
    dialect: Dialect
    positions: dict[str, int]
    padded: Array
    line_count: int = 0
    is_ascii: bool = False
    rows: Integers | None = None  # Known only where the text is irregular enough to need it.
    size: int = 0  # The bytes of the file that it came from.
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def data(self) -> Array:
        return self.padded[:-PADDING]

    def piece(self) -> Piece:
        return Piece(self.batches, self.size)

    def is_blank(self) -> bool:
        return not re.search(b"[^%s]" % re.escape(_blank_bytes(self.header)), self.data.data)

    def filled_end(self) -> bytes:
        """The last bytes before any blanks at the end. Seldom must the whole block be copied."""
        blanks = _blank_bytes(self.header)
        end = bytes(self.data[-2 * _TAIL_BYTES :]).rstrip(blanks)
        if len(end) < _TAIL_BYTES:
            end = bytes(self.data).rstrip(blanks)
        return end[-_TAIL_BYTES:]

    def filled_rows(self) -> Array:
        rows = self._all_rows()
        return rows.compress(rows[:, IS_BLANK] == 0, axis=0)

    def end_at_totals(self, row: Array) -> None:
        """Leave out this row and the blank ones after it."""
        rows = self._all_rows()
        before = rows[rows[:, START] < row[START]]
        self.skipped.update(totals=1, empty=len(rows) - len(before) - 1)
        self.padded = text.pad(self.data[: row[START]])
        self.line_count = count_lines(self.data)
        if self.rows is not None:
            self.rows = before

    def cut(self, lines: Lines) -> int:
        """Give back a last row that is not whole, and return the number of lines kept."""
        line_count, self.is_ascii, is_plain = text.survey(
            self.padded, ord(self.header.separator), *self.dialect.marks
        )
        self.line_count = line_count
        if is_plain:
            return line_count
        size = len(self.data)
        if self.dialect.escape and lines.at_end:
            # Nothing follows an escape at the very end.
            self.padded = text.pad(bytes(self.data) + b"\n\n")
        self.rows, opened, may_close = self._find_rows(line_count + 2)
        if opened < 0:
            if len(self.data) > size:  # The added line ends are no rows.
                self.rows = self.rows[self.rows[:, START] < size]
                self.padded = text.pad(self.data[: self.rows[-1, END]])
            return line_count
        if lines.at_end or not may_close:
            raise InputError(
                f"{self._place(opened)}: a quote opens here and is never closed, so the rows after "
                f"it would be lost. Close it, or double it inside a quoted cell. {_QUOTE_HINT}"
            )
        end = int(self.rows[-1, END]) if len(self.rows) else 0
        lines.put_back(bytes(self.data[end:]))
        self.padded = self.padded[: end + PADDING]
        self.padded[end:] = 0
        return text.survey(self.padded).lines

    def batches(self) -> Iterator[Batch]:
        if not self.is_ascii:
            check_utf8(self.data, self.name, self.first_line)
        self._check_no_swallowed_rows()
        cells = ((self.rows is None and self._split()) or self._parse()) if len(self.data) else None
        count = len(next(iter(cells.values()))) if cells else 0
        skipped = self.skipped + Counter(empty=self._row_count() - count)
        if not cells:
            yield Batch({}, 0, str, skipped=dict(skipped))
            return
        columns = {name: self._trimmed(cells[at], at) for name, at in self.positions.items()}
        batch = self._without_headers(Batch(columns, count, self._locate))
        batch.skipped = dict(skipped + Counter(header=count - batch.rows))
        if self.dialect.decimal == ",":
            thousands = self.dialect.thousands
            batch.columns = {name: _with_decimal_points(batch, name, thousands) for name in columns}
            batch.has_decimal_points = True
        yield batch

    def _row_count(self) -> int:
        """Blank ones included."""
        if self.rows is not None:
            return len(self.rows)
        return self.line_count + (bytes(self.data[-1:]) not in (b"", b"\r", b"\n"))

    def _check_no_swallowed_rows(self) -> None:
        if self.rows is None or self.dialect.is_quote_stated:
            return
        if not len(starts := self.rows[self.rows[:, SWALLOWS_ROWS] > 0, START]):
            return
        separator, width = ord(self.header.separator), len(self.header.names)
        marks = text.NO_BYTE, self.dialect.marks[1]
        plain = text.find_rows(self.data, separator, *marks, width, count_lines(self.data))[0]
        # If another row needs its quotes to have the right width, then quotes are not plain text.
        if ((plain[:, FIELDS] == width) | (plain[:, IS_BLANK] > 0)).all():
            raise InputError(
                f"{self._place(starts[0])}: a quoted cell holds lines that each look like a row. "
                "If quotes are plain text in this file, use --quote none. If they do enclose "
                "cells, say so with --quote '\"'."
            )

    def _split(self) -> dict[int, Any] | None:
        """The wanted columns by position, if the block is nothing but whole rows with no quotes."""
        separator, width = ord(self.header.separator), len(self.header.names)
        if width == 1 or self.line_count * width > len(self.data):
            return None  # An empty line would pass for a cell, or there are too few cells.
        places = pooled(self.line_count * width + 1 + text.SPARE_PLACES, np.int32)
        if not text.split_plain(self.padded, separator, width, self.line_count, places):
            return None
        cells, out = {}, pooled(len(self.padded), np.uint8)
        for at in self.positions.values():
            offsets = pooled(self.line_count + 1, np.int32)
            text.gather_column(self.padded, places, width, at, offsets, out)
            # A copy, since a column that is kept must not hold on to room for the whole block.
            cells[at] = text_array(offsets, out[: offsets[-1]].copy())
        return cells

    def _parse(self) -> dict[int, Any] | None:
        """The same for any block. None if it has only blank rows."""
        data = self.data
        if self.rows is not None and self._skips_blanks and self.rows[:, IS_BLANK].any():
            data = data[
                np.repeat(self.rows[:, IS_BLANK] == 0, self.rows[:, END] - self.rows[:, START])
            ]
        if not len(data):
            return None
        with reading(self.name):
            try:
                table = self._read_csv(data)
            except pa.ArrowInvalid:
                self._check_widths()
                raise
        return (
            {at: plain_array(table[str(at)]) for at in self.positions.values()}
            if len(table)
            else None
        )

    def _read_csv(self, data: Array) -> pa.Table:
        wanted = list(dict.fromkeys(map(str, self.positions.values())))
        if self.dialect.escape == "\\":  # Databases write a null as \N, which must not become N.
            edge = b"[^\r\n%s]" % re.escape(self.header.separator).encode()
            null = re.compile(rb"\\N(?<!%s\\N)(?!%s)" % (edge, edge))
            data = np.frombuffer(null.sub(rb"\\\\N", data.tobytes()), np.uint8)
        import pyarrow.csv  # Most files never need it.

        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(len(self.header.names)))),
                use_threads=False,
                block_size=len(data) + 1,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.header.separator,
                quote_char=(self.rows is not None and self.dialect.quote) or False,
                escape_char=(self.rows is not None and self.dialect.escape) or False,
                newlines_in_values=self.rows is not None,
                ignore_empty_lines=self._skips_blanks,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
                check_utf8=False,
            ),
        )

    def _trimmed(self, cells: Any, position: int) -> Any:
        if position and self.header.is_spaced:
            # After a space, pyarrow takes quotes for part of the text.
            return pc.replace_substring_regex(cells, '^ (?:"(.*)"|(.*))$', r"\1\2")
        return cells

    def _without_headers(self, batch: Batch) -> Batch:
        columns = list(batch.columns.values())
        rows = repeated_headers(self.header.names, columns, self._cells_of, self._locate)
        if not rows:
            return batch
        keep = np.ones(batch.rows, np.bool_)
        keep[rows] = False
        return batch.only(keep, "read")

    def _cells_of(self, row: int) -> list[str]:
        return self.cells_in(self._data_rows[row])

    def cells_in(self, row: Array) -> list[str]:
        start, end = row[START], row[END]
        line = io.StringIO(bytes(self.data[start:end]).decode(errors="replace"), newline="")
        try:
            return next(csv.reader(line, **self.dialect.csv_options(self.header.separator)))
        except csv.Error:  # A cell that is too long for it is no column's name.
            return []

    def _check_widths(self) -> None:
        rows, expected = self._data_rows, len(self.header.names)
        source = self.dialect.columns_flag if self.dialect.columns else "the header"
        for start, end, fields, *_ in rows[rows[:, FIELDS] != expected][:1]:
            line = bytes(self.data[start:end]).decode().strip()
            quotes = f" {_QUOTE_HINT}" if '"' in line or "\\" in line else ""
            raise InputError(
                f"{self._place(start)}: {shown(line)} has {fields} cells, but {source} has "
                f"{expected}. The row is too {'short' if fields < expected else 'long'}: look for "
                "a cut file, a decimal comma, a separator in a cell without quotes, or the wrong "
                f"--separator.{quotes}"
            )

    def _find_rows(self, line_count: int) -> tuple[Array, int, bool]:
        separator, width = ord(self.header.separator), len(self.header.names)
        return text.find_rows(self.data, separator, *self.dialect.marks, width, line_count)

    @property
    def _skips_blanks(self) -> bool:
        """In a file of one column, a blank row is how a missing cell is written."""
        return len(self.header.names) > 1

    def _all_rows(self) -> Array:
        return self._find_rows(count_lines(self.data))[0] if self.rows is None else self.rows

    @cached_property
    def _data_rows(self) -> Array:
        return self.filled_rows() if self._skips_blanks else self._all_rows()

    def place_of(self, row: Array) -> str:
        return self._place(row[START])

    def _locate(self, row: int) -> str:
        if row == 0 and self.rows is None and int(self.data[0]) not in b"\r\n":
            return self._place(0)  # Asked of every block, so it must not cost a scan.
        return self._place(self._data_rows[row, START])

    def _place(self, offset: int) -> str:
        return f"{self.name}, the row on line {self.first_line + count_lines(self.data[:offset])}"


def _with_decimal_points(batch: Batch, name: str, thousands: str | None) -> Any:
    cells = batch.columns[name]
    if thousands:
        plain = pc.replace_substring(cells, thousands, "")
        cells = pc.if_else(_is_grouped(cells, thousands), plain, cells)
    if thousands != "." and (row := pc.index(_is_grouped(cells, "."), True).as_py()) >= 0:
        raise InputError(
            f"{batch.locate(row)}, column {shown(name)}: with --decimal ',' the point in "
            f"{shown(cells[row].as_py())} may mark thousands. If it does, add --thousands '.'."
        )
    return pc.replace_substring_regex(cells, r"^(\s*[+-]?\d*),(\d+(?:[eE][+-]?\d+)?\s*)$", r"\1.\2")


def _is_grouped(cells: Any, mark: str) -> Any:
    number = rf"^\s*[+-]?[1-9]\d{{0,2}}(\Q{mark}\E\d{{3}})+(,\d+)?\s*$"
    return pc.match_substring_regex(cells, number)
