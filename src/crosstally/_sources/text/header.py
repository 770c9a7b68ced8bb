"""Find a delimited file's header and separator, from the names that the user asked for."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crosstally._encoding.cells import read_cell
from crosstally._errors import InputError
from crosstally._sources.names import is_pattern, matches, matching
from crosstally._sources.text.dialect import Dialect

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Header(NamedTuple):
    names: list[str]
    separator: str
    end: int  # How many bytes the header and any title above it take.
    is_spaced: bool = False  # Whether a space follows each separator, and so is no part of a cell.
    looks_like_data: bool = False


def find_header(head: str, wanted: Sequence[str], origin: str, dialect: Dialect) -> Header:
    """The first of the opening rows that has the most of the wanted names."""
    lines = [line[0] for line in itertools.islice(_LINE.finditer(head), _LINES_SEARCHED)]
    if dialect.columns:
        return _given_header(lines, dialect)
    best, best_score = None, (0, 0)
    usual: Counter[tuple[str, int]] = Counter()
    candidates = []
    for at, header in _candidates(lines, dialect):
        score = sum(bool(matching(name, header.names)) for name in wanted), -at
        if score[0] == len(wanted):
            return _checked(header, lines, at, wanted, origin, dialect)
        if score > best_score:
            best, best_score = header, score
        candidates.append(header)
        usual[header.separator, len(header.names)] += len(header.names) > 1
    if not candidates:
        return Header([], dialect.separator or ",", 0)
    # With nothing to go by, a row of the usual width gives the best message about a missing name.
    return best or max(candidates, key=lambda row: usual[row.separator, len(row.names)])


def opening_rows(text: str, separator: str, dialect: Dialect) -> Iterator[tuple[list[str], int]]:
    """Each row that is not an empty line, and the number of bytes up to its end."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(text):
            end += len(line[0].encode())
            yield line[0]

    with contextlib.suppress(csv.Error):  # A cell that is too long for it is no part of a header.
        for row in filter(None, csv.reader(lines(), **dialect.csv_options(separator))):
            yield row, end


def survey_header_rows(names: Sequence[str], below: Sequence[Sequence[str]]) -> int:
    """How many of the rows below the names are the rest of a Qualtrics export's header."""
    for count, row in enumerate(below[:2], 1):
        if all(cell.startswith('{"ImportId"') for cell in row):
            return count
    # The row of import ids is often deleted by hand, and that of the questions kept.
    return int(bool(below) and ("ResponseId", "Response ID") in zip(names, below[0], strict=False))


def _given_header(lines: list[str], dialect: Dialect) -> Header:
    """The separator is the one that gives the first row a cell for each name."""
    rows = [row for _, row in itertools.islice(_candidates(lines, dialect), len(_SEPARATORS))]
    rows.sort(key=lambda row: len(row.names) != len(dialect.columns))
    first = rows[0] if rows else Header([], dialect.separator or ",", 0)
    return first._replace(names=list(dialect.columns), end=0)


def _candidates(lines: list[str], dialect: Dialect) -> Iterator[tuple[int, Header]]:
    separators = dialect.separator or _SEPARATORS
    for at, line in enumerate(lines):
        if not line.strip(separators + ' "\r\n'):
            continue
        for separator in sorted(separators, key=line.count, reverse=True):
            reader = csv.reader(lines[at:], **dialect.csv_options(separator))
            try:
                names = next(reader)
            except csv.Error:
                continue
            end = sum(len(taken.encode()) for taken in lines[: at + reader.line_num])
            is_spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
            yield at, Header(names, separator, end, is_spaced)


def _checked(
    header: Header, lines: list[str], at: int, wanted: Sequence[str], origin: str, dialect: Dialect
) -> Header:
    """In a file with no header, a row of data may happen to hold the wanted names."""
    numbers = [name for name in map(read_cell, header.names) if not isinstance(name, str)]
    if not at and not numbers and not (wanted and all(map(is_pattern, wanted))):
        return header

    def rows_in(part: list[str]) -> list[list[object]]:
        try:
            rows = list(csv.reader(part, **dialect.csv_options(header.separator)))
        except csv.Error:
            return []
        return [list(map(read_cell, row)) for row in rows if len(row) == len(header.names)]

    header_cells, *below = rows_in(lines[at:]) or [[]]
    if any(_is_like(row, below or [header_cells]) for row in rows_in(lines[:at])) and _is_like(
        header_cells, below or [header_cells]
    ):
        raise InputError(
            f"{origin} seems to have no header: line {at + 1} holds the names that you gave, but "
            f"the lines above it look like the rows below. Name its columns with "
            f"{dialect.columns_flag}."
        )
    if not numbers:
        below = [row for row in below if row != header_cells]  # The header again, as `cat` gives.
    # pandas names unnamed columns 0, 1, 2 and so on, after a blank for its index.
    is_numbered = header_cells in (
        list(range(len(header_cells))),
        ["", *range(len(header_cells) - 1)],
    )
    # A word that the user asked for, and that no cell below holds, is a name.
    cells_below = {cell for row in below for cell in row}
    asked = (read_cell(header.names[at]) for name in wanted for at in matches(name, header.names))
    has_name = any(isinstance(cell, str) and cell not in cells_below for cell in asked)
    return header._replace(
        looks_like_data=not (is_numbered or has_name) and _is_like(header_cells, below)
    )


def _is_like(row: list[object], others: list[list[object]]) -> bool:
    """Whether it has numbers where they do, and has a number or a word in common with them."""
    has_evidence = False
    for cell, column in zip(row, zip(*others, strict=True), strict=False):
        filled = [other for other in column if other != ""]
        is_text = isinstance(cell, str)
        if cell != "" and filled and all(isinstance(other, str) != is_text for other in filled):
            return False
        has_evidence |= cell in filled or not is_text
    return has_evidence
