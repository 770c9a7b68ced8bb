"""Sheets as aligned text."""

from collections.abc import Iterator
from typing import TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from crosstally._report.escape import shortened, visible
from crosstally._report.figures import cell_text
from crosstally._report.sheet import Sheet
from crosstally._report.sheets import sheets_of
from crosstally._report.verdict import verdict_lines
from crosstally._results.outcome import Outcome

_MOST_LINES = 60
_WIDEST_KEY = 32
_GAP = 2
# No line is ever cut or folded: `_tables` has already made each one fit, where it can.
_UNLIMITED = 10_000
_UNDERLINED_HEAD = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def write_table(outcome: Outcome, out: TextIO, width: int = 120) -> None:
    console = Console(width=_UNLIMITED, color_system=None, force_jupyter=False)
    for at, sheet in enumerate(sheets_of(outcome, _MOST_LINES)):
        if at:
            out.write(f"{sheet.title}\n")
        for table in _tables(sheet, width):
            lines = console.render_lines(table, pad=False)
            out.writelines("".join(part.text for part in line).rstrip() + "\n" for line in lines)
            out.write("\n")
        out.writelines(f"{visible(remark)}\n" for remark in sheet.remarks)
        out.write("\n" * bool(sheet.remarks))
    out.writelines(f"{visible(line)}\n" for line in verdict_lines(outcome))


def _tables(sheet: Sheet, width: int) -> Iterator[Table]:
    room = width + _GAP - sum(map(_width, _keys(sheet)))
    widths = list(map(_width, _figures(sheet)))
    return (_table(_keys(part), _figures(part)) for part in sheet.split(room, widths.__getitem__))


def _keys(sheet: Sheet) -> list[list[str]]:
    columns = zip(sheet.keys, *(keys for keys, _ in sheet.lines), strict=True)
    return [list(map(_fitted, column)) for column in columns]


def _figures(sheet: Sheet) -> list[list[str]]:
    return [
        [
            "\n".join([metric.replace("_", "\n", 1), *map(_fitted, words)]),
            *(cell_text(rows[at]) for _, rows in sheet.lines),
        ]
        for at, (metric, *words) in enumerate(sheet.headings)
    ]


def _fitted(text: str) -> str:
    return shortened(visible(text), _WIDEST_KEY)


def _width(column: list[str]) -> int:
    return _GAP + max(cell_len(line) for text in column for line in text.split("\n"))


def _table(keys: list[list[str]], figures: list[list[str]]) -> Table:
    table = Table(box=_UNDERLINED_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    columns = [*keys, *figures]
    for at, column in enumerate(columns):
        table.add_column(Text(column[0]), justify="left" if at < len(keys) - 1 else "right")
    for line in list(zip(*columns, strict=True))[1:]:
        table.add_row(*map(Text, line))
    return table
