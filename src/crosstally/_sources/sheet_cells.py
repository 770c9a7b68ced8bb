"""The cells of an openpyxl worksheet, as the text that they stand for."""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from crosstally._encoding.cells import UNCALCULATED
from crosstally._errors import InputError

_MOST_CELLS = 50_000_000
# Excel escapes control characters, and an underscore that would start such an escape.
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)
_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def has_data(sheet: Any) -> bool:
    return any(str(cell.value).strip() for row in _rows(sheet) for cell in row if _is_filled(cell))


def read_rows(
    sheet: Any, name: str, load_results: Callable[[], Any], recalculates: bool, decimal: str
) -> list[list[str]]:
    """The rows up to the last filled one, with formulas as their results and merged cells filled.

    `load_results` gives the workbook with the saved result in place of each formula.
    `recalculates` says whether the workbook asks Excel to calculate every formula on opening.
    """
    rows: list[list[str]] = []
    formulas: list[tuple[int, int]] = []
    arrays: list[str] = []
    width = filled = 0
    for number, cells in enumerate(_rows(sheet)):
        rows.append([_text(cell.value, decimal) for cell in cells])
        for column, cell in enumerate(cells):
            if cell.data_type == "f":
                formulas.append((number, column))
                if hasattr(cell.value, "ref"):
                    arrays.append(cell.value.ref)
        width, filled = max(width, len(cells)), filled + bool(cells)
        if width * filled > _MOST_CELLS:
            raise InputError(f"{name} is past the limit of {_MOST_CELLS:,} cells. Save it as CSV.")
    while rows and not rows[-1]:
        rows.pop()
    # A formula of a whole range is stored in its first cell only.
    for numbers, columns in (_span(reference, len(rows), width) for reference in arrays):
        formulas += [(number, column) for number in numbers for column in columns]
    if formulas:
        _take_results(rows, formulas, load_results()[sheet.title], recalculates, decimal)
    _fill_merged(rows, width, sheet)
    return rows


def _is_filled(cell: Any) -> bool:
    return cell.value not in (None, "")


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Without the empty cells at their ends, which may only have a colour."""
    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the sheet short.
    for row in map(list, sheet.iter_rows()):
        while row and not _is_filled(row[-1]):
            row.pop()
        yield row


def _take_results(
    rows: list[list[str]],
    formulas: list[tuple[int, int]],
    results: Any,
    recalculates: bool,
    decimal: str,
) -> None:
    saved: dict[int, dict[int, str]] = defaultdict(dict)  # By column, and then by row.
    for number, column in formulas:
        saved[column][number] = UNCALCULATED
    results.reset_dimensions()
    for number, cells in enumerate(results.iter_rows()):
        for column, cell in enumerate(cells):
            has_result = cell.value is not None or cell.data_type == "str"
            if has_result and number in saved.get(column, ()):
                saved[column][number] = _text(cell.value, decimal)
    for column, texts in saved.items():
        # Scripts save 0 for each formula, and leave it to Excel to calculate them on opening.
        are_placeholders = recalculates and set(texts.values()) <= {"0", UNCALCULATED}
        for number, text in texts.items():
            _put(rows[number], column, UNCALCULATED if are_placeholders else text)


def _fill_merged(rows: list[list[str]], width: int, sheet: Any) -> None:
    with sheet._get_source() as source:  # A read-only sheet has no public list of merged cells.
        references = _MERGED_RANGE.findall(source.read())
    for reference in references:
        numbers, columns = _span(reference.decode(), len(rows), width)
        # A range across the whole table is a title or a note, and no row of equal values.
        if not numbers or not 0 < len(columns) < width or len(rows[numbers[0]]) <= columns[0]:
            continue
        text = rows[numbers[0]][columns[0]]
        for number in numbers:
            if rows[number]:  # A row with no cell of its own only makes the row above it taller.
                for column in columns:
                    _put(rows[number], column, text)


def _span(reference: str, height: int, width: int) -> tuple[range, range]:
    """The rows and columns of a range such as A2:B4, from 0, as far as the table reaches."""
    from openpyxl.utils import range_boundaries

    left, top, right, bottom = range_boundaries(reference)
    return range(top - 1, min(bottom, height)), range(left - 1, min(right, width))


def _put(row: list[str], column: int, text: str) -> None:
    row.extend([""] * (column + 1 - len(row)))
    row[column] = text


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # Excel keeps 15 digits. The rest are the rounding errors of its binary arithmetic.
        return str(int(value)) if value.is_integer() else f"{value:.15g}".replace(".", decimal)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)
