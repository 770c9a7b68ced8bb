"""One table for people."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from crosstally._report.figures import row_name, with_text
from crosstally._results.rows import Section

EVERYTHING = "--format csv or json has every row."
_MOST_NOTES = 8


@dataclass
class Sheet:
    title: str
    keys: list[str]  # The leading columns, which say what a line is about.
    headings: list[tuple[str, ...]]  # Of the figures: the metric, and then any more words.
    # Each line has a text for each key, and a result row with its text, or None, for each figure.
    lines: list[tuple[list[str], list[dict[str, Any] | None]]]
    remarks: list[str] = field(default_factory=list)

    @property
    def constant_keys(self) -> list[int]:
        """The positions of the keys that are the same on every line."""
        columns = zip(*(keys for keys, _ in self.lines), strict=True)
        return [at for at, column in enumerate(columns) if len(set(column)) == 1]

    def split(self, room: float, width_of: Callable[[int], float]) -> Iterator["Sheet"]:
        """Figures that do not fit beside each other go on in another table."""
        runs: list[list[int]] = [[]]
        for at in range(len(self.headings)):
            if runs[-1] and sum(map(width_of, [*runs[-1], at])) > room:
                runs.append([])
            runs[-1].append(at)
        for run in runs if self.lines else ():
            lines = [(keys, [rows[at] for at in run]) for keys, rows in self.lines]
            headings = [self.headings[at] for at in run]
            yield replace(self, headings=headings, lines=[x for x in lines if any(x[1])])


def rows_with_text(sections: Iterable[Section]) -> list[dict[str, Any]]:
    rows = []
    for section in sections:
        metrics = {block.metric.name: block.metric for block in section.blocks}
        rows += [with_text(row, metrics[row["metric"]]) for row in section.dicts()]
    return rows


def notes_of(rows: Iterable[dict[str, Any]]) -> list[str]:
    by_note: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        if row["note"]:
            by_note.setdefault(row["note"], []).append(row)
    remarks = []
    for note, noted in list(by_note.items())[:_MOST_NOTES]:
        more = f" and {len(noted) - 1:,} more" if len(noted) > 1 else ""
        remarks.append(f"{noted[0]['metric']} ({row_name(noted[0])}){more}: {note}.")
    if len(by_note) > _MOST_NOTES:
        remarks.append(f"Left out: {len(by_note) - _MOST_NOTES:,} more notes. {EVERYTHING}")
    return remarks
