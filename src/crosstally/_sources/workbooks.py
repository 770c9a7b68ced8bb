"""A sheet of an Excel workbook as CSV, so that its cells and header follow the same rules."""

import contextlib
import csv
import datetime
import functools
import io
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from crosstally._errors import InputError, listing, requiring_extra, shown, suggestion
from crosstally._sources.files import File, reading
from crosstally._sources.text.dialect import Dialect
from crosstally._sources.text.files import TextFile

_MOST_CELLS = 50_000_000


def sheet_of(file: File, dialect: Dialect) -> TextFile:
    # Faster readers turn a cell such as #DIV/0! into a blank.
    with requiring_extra("excel", f"Reading {file.name}"):
        import openpyxl

    with reading(file.name), file.seekable().open_random() as raw:
        stream = io.BytesIO(raw.read())
    with _reading_workbook(file.name):
        load = functools.partial(openpyxl.load_workbook, stream, read_only=True)
        sheet = _chosen({own.title: own for own in load().worksheets}, file.name, dialect)
        rows = _table(sheet, name := f"{file.name}, sheet {shown(sheet.title)}")
        if any(text.startswith("=") for row in rows for text in row):
            _take_results(rows, load(data_only=True)[sheet.title])
    text = _as_csv(rows)
    plain = replace(dialect, encoding=None, separator=",", quote='"', escape=None)
    return TextFile(File(name, len(text), file.path, contents=text), False, plain)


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


def _chosen(sheets: dict[str, Any], name: str, dialect: Dialect) -> Any:
    if dialect.sheet in sheets:
        return sheets[dialect.sheet]
    filled = [title for title, sheet in sheets.items() if any(_rows(sheet))]
    # The sheet that is named may be the log's, and not this joined file's.
    if dialect.sheet is not None and not (dialect.is_joined and len(filled) == 1):
        raise InputError(
            f"{name} has no sheet {shown(dialect.sheet)}. {suggestion(dialect.sheet, sheets)}"
        )
    if len(filled) > 1:
        raise InputError(
            f"{name} has several sheets with data: {listing(filled, 20)}. Name one with --sheet."
        )
    if not filled:
        raise InputError(f"{name} has no data rows.")
    return sheets[filled[0]]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Without the empty cells at their ends, which may only have a colour."""
    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the sheet short.
    for row in sheet.iter_rows(values_only=True):
        yield list(itertools.dropwhile(lambda cell: cell in (None, ""), reversed(row)))[::-1]


def _table(sheet: Any, name: str) -> list[list[str]]:
    rows, width, filled = [], 0, 0
    for row in _rows(sheet):
        rows.append(list(map(_text, row)))
        width, filled = max(width, len(row)), filled + bool(row)
        if width * filled > _MOST_CELLS:
            raise InputError(f"{name} is past the limit of {_MOST_CELLS:,} cells. Save it as CSV.")
    return rows


def _take_results(rows: list[list[str]], results: Any) -> None:
    """A formula that was never calculated stays as it is, so that it does not pass for a blank."""
    results.reset_dimensions()
    for row, cells in zip(rows, results.iter_rows(), strict=True):
        for at, cell in enumerate(cells[: len(row)]):
            if cell.value is not None or cell.data_type == "str":
                row[at] = _text(cell.value)


def _as_csv(rows: list[list[str]]) -> bytes:
    out, width = io.StringIO(), max(map(len, rows), default=0)
    csv.writer(out).writerows(row and row + [""] * (width - len(row)) for row in rows)
    return out.getvalue().encode()


def _text(cell: Any) -> str:
    if hasattr(cell, "ref"):  # The formula of a whole range.
        return "=..."
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)
