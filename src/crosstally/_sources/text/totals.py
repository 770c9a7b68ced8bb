"""Notice a spreadsheet's rows of totals at the end of a file."""

import re
from collections.abc import Collection, Sequence

from crosstally._encoding.cells import decimal_comma, read_cell
from crosstally._sources.names import folded

_TITLE = re.compile(
    r"(grand |overall |sub)?"
    r"(totals?|sums?|averages?|avg|means?|median|std|stdev|overall|gesamt|summe|totaal|totale|合[计計])"
    r"( \(.*\))?:?",
    re.IGNORECASE,
)

Row = Sequence[str]


def ends_with_title(text: bytes, separator: str) -> bool:
    """Whether the last line starts with a word such as Total. `text` has no blanks at its end."""
    last_line = text[max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 :].decode(errors="replace")
    return bool(_TITLE.fullmatch(title_of(last_line.split(separator))))


def title_of(row: Row) -> str:
    """The first cell that is not blank."""
    return next(filter(None, (cell.strip('" \t') for cell in row)), "")


def count_totals(rows: Sequence[Row], positions: Collection[int]) -> int:
    """How many of the last rows are titled as totals. `positions` are the columns in use."""
    end = len(rows)
    while end and _is_titled(rows[end - 1], rows[: end - 1], positions):
        if end < len(rows) and folded(title_of(rows[end - 1])) == "overall":
            break  # Above a row of totals, it is a trait of a rubric.
        end -= 1
    return len(rows) - end


def starts_like_data(row: Row, above: Sequence[Row]) -> bool:
    """Whether its first cell is that of a row above, apart from any digits: q7 after q6."""
    first, *others = (re.sub(r"[-.\d]+", "0", "".join(cells[:1])) for cells in (row, *above))
    return first in others


def _is_titled(row: Row, above: Sequence[Row], positions: Collection[int]) -> bool:
    title = title_of(row)
    if not _TITLE.fullmatch(title):
        return False
    at = next(at for at, cell in enumerate(row) if title in cell)
    column = [other[at] for other in above if at < len(other)]
    if not column or folded(title) in map(folded, column):
        return False
    # Totals are numbers, so a row that has only words, such as "average,good", is data.
    in_use = [row[position] for position in positions if position < len(row)]
    return all(map(_is_number_or_blank, column)) or any(map(_is_number_or_blank, in_use))


def _is_number_or_blank(text: str) -> bool:
    cell = read_cell(text.removesuffix("%"))
    return cell == "" or not isinstance(cell, str) or decimal_comma(text) is not None
