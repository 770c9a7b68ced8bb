"""Result rows as tables for people: a line for each group and subject, a column for each metric."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from crosstally._report.worst import by_importance, worst_classes, worst_groups
from crosstally._results.outcome import Outcome
from crosstally._results.rows import Section

EVERYTHING = "--format csv or json has every row."
_MOST_NOTES = 8


@dataclass
class Sheet:
    title: str
    keys: list[str]  # The leading columns, which say what a line is about.
    metrics: list[str]
    # Each line has a text for each key, and a result row or None for each metric.
    lines: list[tuple[list[str], list[dict[str, Any] | None]]]
    remarks: list[str] = field(default_factory=list)

    @property
    def constant_keys(self) -> list[int]:
        """The positions of the keys that are the same on every line."""
        columns = zip(*(keys for keys, _ in self.lines), strict=True)
        return [at for at, column in enumerate(columns) if len(set(column)) == 1]


def sheets_of(outcome: Outcome, most_lines: int | None) -> list[Sheet]:
    """With `most_lines`, a sheet keeps the worst groups and classes, and says what it left out."""
    sheets = []
    for versus in (False, True):
        for per_class in (False, True):
            sections = [section.only(versus, per_class) for section in outcome.sections]
            if sections := [section for section in sections if section.blocks]:
                sheets.append(_sheet(outcome, sections, most_lines))
    return sheets


def figure_text(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:.3f}" if value == 0 or 5e-4 <= abs(value) < 1e6 else f"{value:.1e}"


def interval_text(row: dict[str, Any]) -> str:
    if row["low"] is None:
        return ""
    return f"[{row['low']:.3f}, {row['high']:.3f}]"


def key_shown(key: str) -> str:
    return key or "(empty)"


def row_name(row: dict[str, Any]) -> str:
    """Such as `item 3, svm`."""
    parts = [f"{column} {key_shown(key)}" for column, key in row["group"].items()]
    parts += [row["summary"]] if row["summary"] else []
    parts.append(row["subject"] + (f" vs {row['versus']}" if row["versus"] else ""))
    return ", ".join(parts + ([] if row["label"] is None else [f"class {row['label']}"]))


def _sheet(outcome: Outcome, sections: list[Section], most_lines: int | None) -> Sheet:
    first = sections[0].blocks[0]
    has_versus, per_class = first.versus is not None, first.label is not None
    title = "Per class" if per_class else "Figures"
    if has_versus:
        title = "Agreement" if outcome.selection else f"{title}, minus the baseline's"
    fields = {"subject": "subject"}  # By heading.
    if has_versus:
        fields["versus"] = "versus"
    if per_class:
        fields["class"] = "label"
    keys = [*outcome.by, *fields, "n"]
    metrics = list(dict.fromkeys(b.metric.name for section in sections for b in section.blocks))
    sheet = Sheet(title, keys, metrics, [])
    if most_lines is not None:
        sections = list(_within(sections, most_lines, sheet.remarks))
        if sheet.remarks:
            sheet.remarks.append(EVERYTHING)
    rows = [row for section in sections for row in section.dicts()]
    lines: dict[tuple[Any, ...], dict[str, Any]] = {}
    for row in rows:
        groups = [row["group"].get(name) for name in outcome.by]
        names = [f"({row['summary']})" if key is None else key_shown(key) for key in groups]
        names += [str(row[field]) for field in fields.values()]
        identity = (row["summary"], *groups, type(row["label"]), *names, f"{row['n']:,}")
        lines.setdefault(identity, {})[row["metric"]] = row
    for identity, cells in lines.items():
        sheet.lines.append((list(identity[-len(keys) :]), [cells.get(name) for name in metrics]))
    sheet.remarks += _notes(rows)
    return sheet


def _within(sections: list[Section], most_lines: int, remarks: list[str]) -> Iterator[Section]:
    for section in sections:
        metric = by_importance(section)[0]
        blocks = [block for block in section.blocks if block.metric == metric]
        lines, groups = sum(len(block.value) for block in blocks), section.groups.count
        which = f"{section.summary} " if section.summary else ""
        if lines <= most_lines or (blocks[0].label is None and groups == 1):
            yield section
            continue
        if blocks[0].label is None:
            count = max(most_lines // 2 // len(blocks), 1)
            left_out = f"{groups - count:,} of {groups:,} {which}groups"
            yield worst_groups(section, metric, count)
        else:
            count = most_lines // 6
            left_out = f"{lines - count:,} of {lines:,} {which}lines of classes"
            yield worst_classes(section, metric, count)
        remarks.append(f"Left out: {left_out}. Those shown have the worst {metric.name}.")


def _notes(rows: Iterable[dict[str, Any]]) -> list[str]:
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
