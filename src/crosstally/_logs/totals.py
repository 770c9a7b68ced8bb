"""Tell a spreadsheet's row of totals from data, where that can be done."""

import csv
import io
import re
from collections.abc import Collection

from crosstally._encoding.cells import read_cell

_TITLE = r"(grand |overall )?(totals?|sums?|averages?|avg|means?|overall):?"


def totals_title(tail: str, separator: str, wanted: Collection[int]) -> str | None:
    """The word that marks the last of these rows as totals, if the rows above bear that out."""
    last_line = tail.rstrip(f'\r\n\t "{separator}').replace("\r", "\n").rpartition("\n")[2]
    title = last_line.lstrip(f'\t "{separator}').partition(separator)[0].strip('" ')
    if not re.fullmatch(_TITLE, title, re.IGNORECASE):
        return None
    try:
        rows = list(csv.reader(io.StringIO(tail, newline=""), delimiter=separator))
    except csv.Error:
        return None
    *above, last = [list(map(read_cell, row)) for row in rows if "".join(row).strip()]
    if title not in last:
        return None
    columns = [{row[at] for row in above if len(row) == len(last)} for at in range(len(last))]
    titled = columns[last.index(title)]
    if title in titled or not titled:
        return None
    is_among_numbers = not any(isinstance(cell, str) for cell in titled)
    has_new_figure = any(
        last[at] not in columns[at] and (last[at] == "" or not isinstance(last[at], str))
        for at in wanted
        if at < len(last)
    )
    return title if is_among_numbers or has_new_figure else None
