"""A sheet of an Excel workbook as CSV, so that its cells and header follow the same rules."""

import contextlib
import csv
import functools
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from crosstally._errors import InputError, listing, requiring_extra, shown, suggestion
from crosstally._sources.files import File, reading
from crosstally._sources.names import is_pattern, matches, matching
from crosstally._sources.parts import Part, Piece
from crosstally._sources.sheet_cells import has_data, read_rows
from crosstally._sources.text.dialect import Dialect
from crosstally._sources.text.files import TextFile

_STRICT_NAMESPACE = b"purl.oclc.org/ooxml/spreadsheetml"
_RECALCULATES = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


def sheet_of(file: File, dialect: Dialect) -> Part:
    """The sheet that `--sheet` names, or else the only one that has the wanted columns."""
    # Faster readers turn a cell such as #DIV/0! into a blank.
    with requiring_extra("excel", f"Reading {file.name}"):
        import openpyxl

    with reading(file.name), file.seekable().open_random() as raw:
        stream = io.BytesIO(raw.read())
    parts = {}
    with _reading_workbook(file.name):
        recalculates = bool(_RECALCULATES.search(_settings(stream, file.name)))
        load = functools.partial(openpyxl.load_workbook, stream, read_only=True)
        sheets = {sheet.title: sheet for sheet in load().worksheets}
        load_results = functools.cache(lambda: load(data_only=True))
        for title in _candidates(sheets, file.name, dialect):
            name = f"{file.name}, sheet {shown(title)}"
            rows = read_rows(sheets[title], name, load_results, recalculates, dialect.decimal)
            text = _as_csv(rows)
            plain = replace(dialect, encoding=None, separator=",", quote='"', escape=None)
            parts[title] = TextFile(File(name, len(text), file.path, contents=text), False, plain)
    return _Sheets(file, parts) if len(parts) > 1 else next(iter(parts.values()))


class _Sheets:
    """Several sheets with data, of which the wanted columns choose one."""

    def __init__(self, file: File, sheets: dict[str, TextFile]) -> None:
        self.file, self._sheets = file, sheets
        self.size = max(sheet.size or 0 for sheet in sheets.values())

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        """`wanted` may be only some of the columns, so a tie is settled when they are read."""
        headers = self._best_headers(wanted)
        for pattern in filter(is_pattern, wanted):
            if len({frozenset(matching(pattern, names)) for names in headers.values()}) > 1:
                raise self._undecided(f"columns that match {shown(pattern)}", list(headers))
        return list(dict.fromkeys(name for names in headers.values() for name in names))

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        headers = self._best_headers(columns)
        title, *others = headers
        if not others:
            return self._sheets[title].pieces(columns)
        if all(matches(column, headers[title]) for column in columns):
            raise self._undecided(f"the columns {listing(columns)}", list(headers))
        raise InputError(
            f"{self.file.name} has no sheet with all of the columns {listing(columns)}. Its sheets "
            f"are {listing(self._sheets, 20)}. Name one with --sheet to see its columns."
        )

    def _best_headers(self, wanted: Sequence[str]) -> dict[str, Sequence[str]]:
        """The column names of the sheets that have the most of the wanted ones."""
        headers = {title: sheet.names(wanted) for title, sheet in self._sheets.items()}
        every_name = [name for names in headers.values() for name in names]
        # A glob ignores case only if it must, so that r* does not match a heading "Read me".
        expansions = [matching(pattern, every_name) for pattern in wanted]
        counts = {
            title: sum(any(matches(name, names) for name in columns) for columns in expansions)
            for title, names in headers.items()
        }
        return {title: headers[title] for title in counts if counts[title] == max(counts.values())}

    def _undecided(self, columns: str, titles: list[str]) -> InputError:
        return InputError(
            f"{self.file.name} has several sheets with {columns}: {listing(titles, 20)}. Name one "
            "with --sheet."
        )


@contextlib.contextmanager
def _reading_workbook(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # Of styles that it passes over.
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged archive or its XML can raise almost anything.
        raise InputError(
            f"{name} is not an Excel workbook, or is damaged or encrypted: {shown(str(error))}."
        ) from error


def _settings(stream: io.BytesIO, name: str) -> bytes:
    """The workbook's own XML. openpyxl reports fullCalcOnLoad as set even where it is absent."""
    with zipfile.ZipFile(stream) as archive:
        members = [member for member in archive.namelist() if member.endswith("workbook.xml")]
        settings = b"".join(map(archive.read, members))
    if _STRICT_NAMESPACE in settings:
        raise InputError(
            f"{name} is a Strict Open XML workbook, which is not read. Save it as an ordinary "
            "Excel Workbook (.xlsx), or as CSV."
        )
    return settings


def _candidates(sheets: dict[str, Any], name: str, dialect: Dialect) -> list[str]:
    if dialect.sheet is not None and dialect.sheet in sheets:
        return [dialect.sheet]
    # The sheet that is named may be the log's, and not this joined file's.
    if dialect.sheet is not None and not dialect.is_joined:
        raise InputError(
            f"{name} has no sheet {shown(dialect.sheet)}. {suggestion(dialect.sheet, sheets)}"
        )
    if not (titles := [title for title, sheet in sheets.items() if has_data(sheet)]):
        raise InputError(f"{name} has no data rows.")
    return titles


def _as_csv(rows: list[list[str]]) -> bytes:
    """An empty row is a blank line, but in a sheet of one column it is a missing cell."""
    out, width = io.StringIO(), max(map(len, rows), default=0)
    csv.writer(out).writerows(
        row + [""] * (width - len(row)) if row or width == 1 else [] for row in rows
    )
    return out.getvalue().encode()
