"""Tell a spreadsheet's row of totals from data, where that can be done."""

import csv
import io
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from crosstally._encoding.cells import decimal_comma, read_cell
from crosstally._sources.text.dialect import Dialect

_TITLE = r"(grand |overall )?(totals?|sums?|averages?|avg|means?|overall):?"
# How far a mean that was rounded for show may lie from the true one, as a share of it.
_ROUNDED = 0.01


class TitledRow(NamedTuple):
    title: str
    may_be_data: bool


def titled_last_row(
    tail: str, separator: str, positions: Mapping[str, int], dialect: Dialect
) -> TitledRow | None:
    """The last of these rows, if a word marks it as totals and the rows above bear that out."""
    last_line = tail.rstrip(f'\r\n\t "{separator}').replace("\r", "\n").rpartition("\n")[2]
    title = last_line.lstrip(f'\t "{separator}').partition(separator)[0].strip('" ')
    if not re.fullmatch(_TITLE, title, re.IGNORECASE):
        return None
    try:
        rows = list(csv.reader(io.StringIO(tail, newline=""), **dialect.csv_options(separator)))
    except csv.Error:
        return None
    *above, last = [list(map(_cell, row)) for row in rows if "".join(row).strip()]
    if title not in last or max(positions.values()) >= len(last):
        return None
    columns = [[row[at] for row in above if len(row) == len(last)] for at in range(len(last))]
    titled = columns[last.index(title)]
    if title in titled or not titled:
        return None
    is_among_numbers = not any(isinstance(cell, str) for cell in titled)
    figures = {name: at for name, at in positions.items() if last[at] == "" or _is_number(last[at])}
    if not (is_among_numbers or figures):
        return None
    if dialect.truth and dialect.truth in positions:
        at = positions[dialect.truth]
        if last[at] in dialect.labels and all(last[at] != "" for at in figures.values()):
            # A weight or an id may be any number, so only columns of labels can tell.
            others = (at for at in figures.values() if set(columns[at]) <= dialect.labels)
            return TitledRow(title, all(last[at] in dialect.labels for at in others))
        figures[dialect.truth] = at
    fits = [
        (last[at] in dialect.labels or _fits(last[at], columns[at], title))
        and (dialect.truth or not _is_mean(last[at], columns[at]))
        for at in figures.values()
    ]
    return TitledRow(title, bool(fits) and all(fits))


def _cell(text: str) -> Any:
    number = decimal_comma(text)
    return read_cell(text) if number is None else number


def _is_number(cell: Any) -> bool:
    return not isinstance(cell, str)


def _fits(cell: Any, above: list[Any], title: str) -> bool:
    numbers = list(filter(_is_number, above))
    if not _is_number(cell) or not numbers:
        return cell != "" and cell in above
    if title.lower() == "overall" and max(numbers) < cell < sum(numbers):
        return True  # It is neither a mean nor a sum, and many rubrics have such a trait.
    return bool(min(numbers) <= cell <= max(numbers))


def _is_mean(cell: Any, above: list[Any]) -> bool:
    numbers = list(filter(_is_number, above))
    mean = sum(numbers) / len(numbers)
    return bool(abs(cell - mean) <= _ROUNDED * max(abs(mean), 0.5))
