"""CSV and its relatives.

The text is cut into blocks of whole rows, and pyarrow parses each block on the pool. Cutting also
finds what pyarrow would pass over: an unclosed quote, and the line that a row is on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crosstally._errors import InputError, shown
from crosstally._kernels.jit import Array
from crosstally._kernels.text import END, FIELDS, IS_BLANK, START, find_rows, survey
from crosstally._logs.files import reading
from crosstally._logs.header import Header, find_header
from crosstally._logs.names import find_column
from crosstally._logs.parts import Batch, Piece
from crosstally._logs.text import Lines, count_lines, decoded
from crosstally._logs.totals import totals_title

_HEAD_BYTES = 1 << 18
_TAIL_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 22


def names(lines: Lines, wanted: Sequence[str]) -> list[str]:
    return _peek_header(lines, wanted).names


def pieces(lines: Lines, columns: Sequence[str]) -> Iterator[Piece]:
    header = _peek_header(lines, columns)
    positions = {name: find_column(name, header.names, lines.name) for name in columns}
    lines.skip(header.end)
    tail = b""
    for data in lines.blocks(_BLOCK_BYTES):
        block = _Block(lines.name, lines.line, header, positions, data)
        lines.line += block.cut(lines)
        tail = (tail + block.data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        yield Piece(block.batches, lines.bytes_read())
    if title := totals_title(tail.decode(errors="replace"), header.separator, positions.values()):
        line = lines.line - count_lines(tail[tail.rindex(title.encode()) :])
        raise InputError(
            f"{lines.name}, the row on line {line}: {shown(title)} marks the last row as totals, "
            "which would be scored as data. Remove that row."
        )


def _peek_header(lines: Lines, wanted: Sequence[str]) -> Header:
    head = lines.peek(_HEAD_BYTES)
    header = find_header(decoded(head, lines.name, 1), wanted, lines.name)
    if any("\n" in name or "\r" in name for name in header.names):
        data = np.frombuffer(head[: header.end], np.uint8)
        if find_rows(data, ord(header.separator), len(data))[1] >= 0:
            raise InputError(f"{lines.name} has a quote in its header that is never closed.")
    return header


@dataclass
class _Block:
    name: str
    first_line: int
    header: Header
    positions: dict[str, int]
    data: bytearray
    is_ascii: bool = True
    rows: Array | None = None  # Known only where the text is irregular enough to need it.

    def cut(self, lines: Lines) -> int:
        """Give back a last row that is not whole, and return the number of lines kept."""
        line_count, wide, irregular = survey(self._bytes(), ord(self.header.separator))
        self.is_ascii = not wide
        if not irregular:
            return line_count
        self.rows, opened, may_close = self._find_rows(line_count)
        if opened < 0:
            return line_count
        if lines.at_end or not may_close:
            raise InputError(
                f"{self._place(opened)}: a quote opens here and is never closed, so the rows after "
                "it would be lost. Close it, or double it inside a quoted cell."
            )
        end = int(self.rows[-1, END]) if len(self.rows) else 0
        lines.put_back(self.data[end:])
        self.data = self.data[:end]
        return count_lines(self.data)

    def batches(self) -> Iterator[Batch]:
        if not self.is_ascii:
            decoded(self.data, self.name, self.first_line)
        data = self._bytes()
        if self.rows is not None and self.rows[:, IS_BLANK].any():
            data = data[
                np.repeat(self.rows[:, IS_BLANK] == 0, self.rows[:, END] - self.rows[:, START])
            ]
        if not len(data):
            return
        with reading(self.name):
            try:
                table = self._parse(data)
            except pa.ArrowInvalid:
                self._check_widths()
                raise
        columns = {name: self._cells(table, at) for name, at in self.positions.items()}
        yield Batch(columns, table.num_rows, self._locate)

    def _parse(self, data: Array) -> pa.Table:
        wanted = list(dict.fromkeys(map(str, self.positions.values())))
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(len(self.header.names)))),
                use_threads=False,
                block_size=len(data) + 1,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.header.separator,
                quote_char=self.rows is not None and '"',
                newlines_in_values=self.rows is not None,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
                check_utf8=False,
            ),
        )

    def _cells(self, table: pa.Table, position: int) -> Any:
        cells = table.column(str(position))
        if position and self.header.is_spaced:
            # After a space, pyarrow takes quotes for part of the text.
            return pc.replace_substring_regex(cells, '^ (?:"(.*)"|(.*))$', r"\1\2")
        return cells

    def _check_widths(self) -> None:
        rows, expected = self._data_rows(), len(self.header.names)
        for start, end, fields, _ in rows[rows[:, FIELDS] != expected][:1]:
            text = self.data[start:end].decode().strip()
            raise InputError(
                f"{self._place(start)}: {shown(text)} has {fields} cells, but the header has "
                f"{expected}. The row is too {'short' if fields < expected else 'long'}: look for "
                "a cut file, a decimal comma, or a separator in a cell without quotes."
            )

    def _bytes(self) -> Array:
        return np.frombuffer(self.data, np.uint8)

    def _find_rows(self, line_count: int) -> tuple[Array, int, bool]:
        return find_rows(self._bytes(), ord(self.header.separator), line_count)

    def _data_rows(self) -> Array:
        rows = self._find_rows(count_lines(self.data))[0] if self.rows is None else self.rows
        return rows.compress(rows[:, IS_BLANK] == 0, axis=0)

    def _locate(self, row: int) -> str:
        if row == 0 and self.rows is None and self.data[0] not in b"\r\n":
            return self._place(0)  # Asked of every block, so it must not cost a scan.
        return self._place(self._data_rows()[row, START])

    def _place(self, offset: int) -> str:
        return f"{self.name}, the row on line {self.first_line + count_lines(self.data[:offset])}"
