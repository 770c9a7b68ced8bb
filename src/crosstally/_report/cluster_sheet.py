"""The table of `clusters`: a line for each k, with methods and splits side by side."""

from typing import Any

from crosstally._commands.clusters.plan import k_in_name, method_in_name
from crosstally._report.figures import key_shown
from crosstally._report.sheet import Sheet, notes_of, rows_with_text
from crosstally._results.outcome import Outcome

_MOST_COLUMNS = 48


def sheet_by_k(outcome: Outcome, most_lines: int | None) -> Sheet | None:
    """None if the columns' names give no such table, or it would be too large."""
    own, selection = outcome.sections[0], outcome.selection
    blocks = [block for block in own.blocks if block.label is None] if selection else []
    if selection is None or not blocks or own.groups.count > _MOST_COLUMNS:
        return None
    first = own.groups.named(selection.train or 0)
    rows = sorted(rows_with_text([own.with_blocks(blocks)]), key=lambda row: row["group"] != first)
    cells: dict[tuple[Any, tuple[str, ...]], dict[str, Any]] = {}
    for row in rows:
        methods = sorted(method_in_name(x) for x in (row["subject"], row["versus"]) if x)
        heading = (row["metric"], " vs ".join(methods), *map(key_shown, row["group"].values()))
        cells[k_in_name(row["subject"]), heading] = row
    ks, headings = ([*dict.fromkeys(keys)] for keys in zip(*cells, strict=True))
    is_large = len(headings) > _MOST_COLUMNS or len(ks) > (most_lines or len(ks))
    if None in ks or len(cells) < len(rows) or is_large:
        return None
    chosen = k_in_name(selection.subject or "")
    lines = [
        ([f"{'* ' * (k == chosen)}{k}"], [cells.get((k, heading)) for heading in headings])
        for k in sorted(ks)
    ]
    remarks = [f"* {selection.subject} is selected."] if selection.subject else []
    return Sheet("Figures", ["k"], headings, lines, [*remarks, _sizes(rows), *notes_of(rows)])


def _sizes(rows: list[dict[str, Any]]) -> str:
    """Columns differ in n where they have noise or invalid ids."""
    sizes: dict[str, list[int]] = {}
    for row in rows:
        sizes.setdefault("".join(f" in {key_shown(x)}" for x in row["group"].values()), []).append(
            row["n"]
        )
    spans = (
        " to ".join(f"{n:,}" for n in sorted({min(own), max(own)})) + where
        for where, own in sizes.items()
    )
    return f"n is {', '.join(spans)}."
