"""CSV and its relatives.

The text is cut into blocks of whole rows, which are parsed on the pool: by a kernel if they have no
quotes, and otherwise by pyarrow. Cutting also finds what pyarrow would pass over: an unclosed
quote, and the line that a row is on.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crosstally._encoding.arrow import plain_array
from crosstally._encoding.coded import text_array
from crosstally._errors import InputError, shown
from crosstally._kernels import text
from crosstally._kernels.instructions import STRIDE
from crosstally._kernels.jit import Array, Integers
from crosstally._kernels.text import END, FIELDS, IS_BLANK, START, SWALLOWS_ROWS, count_lines
from crosstally._sources.files import reading
from crosstally._sources.names import find_column
from crosstally._sources.parts import Batch, Notice, Piece, only_notices
from crosstally._sources.text.dialect import BLANKS, Dialect
from crosstally._sources.text.header import Header, find_header
from crosstally._sources.text.lines import Lines, check_utf8, decoded
from crosstally._sources.text.repeated_headers import repeated_headers
from crosstally._sources.text.totals import titled_last_row

_HEAD_BYTES = 1 << 18
_TAIL_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 22
_PADDING = bytes(STRIDE)
_QUOTE_HINT = (
    "If quotes are plain text in this file, use --quote none, and if a backslash comes before "
    "those inside a cell, --escape '\\'."
)


def names(lines: Lines, wanted: Sequence[str], dialect: Dialect) -> list[str]:
    return _peek_header(lines, wanted, dialect).names


def pieces(lines: Lines, columns: Sequence[str], dialect: Dialect) -> Iterator[Piece]:
    header = _peek_header(lines, columns, dialect)
    hint = f" If it has no header use {dialect.columns_flag}, and for an odd separator --separator."
    positions = {name: find_column(name, header.names, lines.name, hint) for name in columns}
    if header.looks_like_data:
        advice = f"If it is data, name the columns with {dialect.columns_flag}."
        yield only_notices(Notice(lines.name, f"the header looks like a row of data. {advice}"))
    lines.skip(header.end)
    tail = b""
    for data in lines.blocks(_BLOCK_BYTES):
        block = _Block(lines.name, lines.line, header, dialect, positions, data)
        lines.line += block.cut(lines)
        tail = (tail + block.data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        yield Piece(block.batches, lines.bytes_read())
    if last := titled_last_row(tail.decode(errors="replace"), header.separator, positions, dialect):
        line = lines.line - count_lines(tail[tail.rindex(last.title.encode()) :])
        place, title = f"{lines.name}, the row on line {line}", shown(last.title)
        if not last.may_be_data:
            way_out = ", or if it is data, declare its labels with --labels"
            raise InputError(
                f"{place}: {title} marks the last row as totals, which would be scored as data. "
                f"Remove that row{way_out if dialect.truth else ''}."
            )
        yield only_notices(Notice(place, f"{title} is scored as data. Remove it if it is totals."))


def _peek_header(lines: Lines, wanted: Sequence[str], dialect: Dialect) -> Header:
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
    return header


@dataclass
class _Block:
    name: str
    first_line: int
    header: Header
    dialect: Dialect
    positions: dict[str, int]
    data: bytearray
    line_count: int = 0
    rows: Integers | None = None  # Known only where the text is irregular enough to need it.

    def cut(self, lines: Lines) -> int:
        """Give back a last row that is not whole, and return the number of lines kept."""
        line_count = self.line_count = count_lines(self.data)
        has_marks = any(mark != text.NO_BYTE and mark in self.data for mark in self.dialect.marks)
        if not (has_marks or text.has_blank_start(self.data, ord(self.header.separator))):
            return line_count
        if self.dialect.escape and lines.at_end:
            self.data += b"\n\n"  # Nothing follows an escape at the very end.
        self.rows, opened, may_close = self._find_rows(line_count + 2)
        if opened < 0:
            return line_count
        if lines.at_end or not may_close:
            raise InputError(
                f"{self._place(opened)}: a quote opens here and is never closed, so the rows after "
                f"it would be lost. Close it, or double it inside a quoted cell. {_QUOTE_HINT}"
            )
        end = int(self.rows[-1, END]) if len(self.rows) else 0
        lines.put_back(self.data[end:])
        self.data = self.data[:end]
        return count_lines(self.data)

    def batches(self) -> Iterator[Batch]:
        check_utf8(self.data, self.name, self.first_line)
        cells = (self.rows is None and self._split()) or self._parse()
        if not cells:
            return
        columns = {name: self._trimmed(cells[at], at) for name, at in self.positions.items()}
        batch = self._without_headers(Batch(columns, len(next(iter(cells.values()))), self._locate))
        if self.dialect.decimal == ",":
            batch.columns = {name: _with_decimal_points(batch, name) for name in columns}
        if self.rows is not None and len(
            starts := self.rows[self.rows[:, SWALLOWS_ROWS] > 0, START]
        ):
            advice = (
                "a quoted cell holds lines that each look like a row, and they are not scored. If "
                "quotes are plain text in this file, use --quote none."
            )
            batch.notices += (Notice(self._place(starts[0]), advice, len(starts)),)
        yield batch

    def _split(self) -> dict[int, Any] | None:
        """The wanted columns by position, if the block is nothing but whole rows with no quotes."""
        separator, width = ord(self.header.separator), len(self.header.names)
        if width == 1 or self.line_count * width > len(self.data):
            return None  # An empty line would pass for a cell, or there are too few cells.
        data = np.frombuffer(self.data + _PADDING, np.uint8)
        if (bounds := text.split_plain(data, separator, width, self.line_count)) is None:
            return None
        return {
            at: text_array(*text.gather(data, bounds[at] + 1, bounds[at + 1]))
            for at in self.positions.values()
        }

    def _parse(self) -> dict[int, Any] | None:
        """The same for any block. None if it has only blank rows."""
        data = self._bytes()
        if self.rows is not None and self.rows[:, IS_BLANK].any():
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
        notice = Notice(self._locate(rows[0]), "it repeats the header, and is skipped.", len(rows))
        return replace(batch.only(keep, "read"), notices=(notice,))

    def _cells_of(self, row: int) -> list[str]:
        start, end = self._data_rows[row, [START, END]]
        line = io.StringIO(self.data[start:end].decode(), newline="")
        try:
            return next(csv.reader(line, **self.dialect.csv_options(self.header.separator)))
        except csv.Error:  # A cell that is too long for it is no column's name.
            return []

    def _check_widths(self) -> None:
        rows, expected = self._data_rows, len(self.header.names)
        source = self.dialect.columns_flag if self.dialect.columns else "the header"
        for start, end, fields, *_ in rows[rows[:, FIELDS] != expected][:1]:
            line = self.data[start:end].decode().strip()
            quotes = f" {_QUOTE_HINT}" if '"' in line or "\\" in line else ""
            raise InputError(
                f"{self._place(start)}: {shown(line)} has {fields} cells, but {source} has "
                f"{expected}. The row is too {'short' if fields < expected else 'long'}: look for "
                "a cut file, a decimal comma, a separator in a cell without quotes, or the wrong "
                f"--separator.{quotes}"
            )

    def _bytes(self) -> Array:
        return np.frombuffer(self.data, np.uint8)

    def _find_rows(self, line_count: int) -> tuple[Array, int, bool]:
        separator, width = ord(self.header.separator), len(self.header.names)
        return text.find_rows(self._bytes(), separator, *self.dialect.marks, width, line_count)

    @cached_property
    def _data_rows(self) -> Array:
        rows = self._find_rows(count_lines(self.data))[0] if self.rows is None else self.rows
        return rows.compress(rows[:, IS_BLANK] == 0, axis=0)

    def _locate(self, row: int) -> str:
        if row == 0 and self.rows is None and self.data[0] not in b"\r\n":
            return self._place(0)  # Asked of every block, so it must not cost a scan.
        return self._place(self._data_rows[row, START])

    def _place(self, offset: int) -> str:
        return f"{self.name}, the row on line {self.first_line + count_lines(self.data[:offset])}"


def _with_decimal_points(batch: Batch, name: str) -> Any:
    cells = batch.columns[name]
    is_grouped = pc.match_substring_regex(cells, r"^\s*[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?\s*$")
    if (row := pc.index(is_grouped, True).as_py()) >= 0:
        raise InputError(
            f"{batch.locate(row)}, column {shown(name)}: with --decimal ',' the point in "
            f"{shown(cells[row].as_py())} may mark thousands. Save the file without such marks."
        )
    return pc.replace_substring_regex(cells, r"^(\s*[+-]?\d*),(\d+(?:[eE][+-]?\d+)?\s*)$", r"\1.\2")
