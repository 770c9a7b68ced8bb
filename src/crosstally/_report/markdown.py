"""Sheets as Markdown tables."""

from collections.abc import Iterable
from typing import TextIO

from crosstally._report.escape import for_markdown
from crosstally._report.figures import cell_text
from crosstally._report.sheets import sheets_of
from crosstally._report.verdict import verdict_lines
from crosstally._results.outcome import Outcome


def write_markdown(outcome: Outcome, out: TextIO) -> None:
    for at, sheet in enumerate(sheets_of(outcome, None)):
        if at:
            out.write(f"**{sheet.title}**\n\n")
        out.write(_line(map(for_markdown, [*sheet.keys, *map(", ".join, sheet.headings)])))
        out.write(_line(["---"] * (len(sheet.keys) - 1) + ["---:"] * (len(sheet.headings) + 1)))
        for keys, rows in sheet.lines:
            out.write(_line([*map(for_markdown, keys), *map(cell_text, rows)]))
        out.write("\n")
        out.writelines(f"{for_markdown(remark)}\n\n" for remark in sheet.remarks)
    out.writelines(f"- {for_markdown(line.strip())}\n" for line in verdict_lines(outcome))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"
