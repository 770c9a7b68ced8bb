"""Result rows as tables for people: a line for each group and subject, a column for each metric."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crosstally._jobs.outcome import Outcome
from crosstally._jobs.rows import Block, Section
from crosstally._kernels.jit import Array

EVERYTHING = "--format csv or json has every row."
_MOST_NOTES = 8
_HEADLINES = ("quadratic_kappa", "kappa", "cluster_kappa", "accuracy")


@dataclass
class Sheet:
    title: str
    keys: list[str]  # The leading columns, which say what a line is about.
    metrics: list[str]
    # Each line has a text for each key, and a result row or None for each metric.
    lines: list[tuple[list[str], list[dict[str, Any] | None]]]
    remarks: list[str] = field(default_factory=list)


def sheets_of(outcome: Outcome, most_lines: int | None) -> list[Sheet]:
    """With `most_lines`, a sheet keeps the lowest groups, and says what it left out."""
    sheets = []
    for versus in (False, True):
        for per_class in (False, True):
            sections = [_part(section, versus, per_class) for section in outcome.sections]
            if sections := [section for section in sections if section.blocks]:
                sheets.append(_sheet(outcome, sections, most_lines))
    return sheets


def headline(blocks: Sequence[Block]) -> str:
    """The metric by which groups are called low."""
    defined = [block.metric for block in blocks if not np.isnan(block.value).all()]
    return next(
        (name for name in _HEADLINES if name in defined), (defined or [blocks[0].metric])[0]
    )


def lowest_groups(section: Section, metric: str, count: int) -> Array:
    """Lowest first, by their lowest subject. Undefined values come last."""
    lowest = np.full(section.groups.count, np.nan)
    for block in section.blocks:
        if block.metric == metric:
            np.fmin.at(lowest, block.group, block.value)
    return lowest.argsort(kind="stable")[:count]


def only_groups(section: Section, groups: Array) -> Section:
    return section.with_blocks([b.take(np.isin(b.group, groups)) for b in section.blocks])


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


def _part(section: Section, versus: bool, per_class: bool) -> Section:
    wanted = (versus, per_class)
    return section.with_blocks(
        [b for b in section.blocks if (b.versus is not None, b.label is not None) == wanted]
    )


def _sheet(outcome: Outcome, sections: list[Section], most_lines: int | None) -> Sheet:
    first = sections[0].blocks[0]
    has_versus, per_class = first.versus is not None, first.label is not None
    title = "Per class" if per_class else "Figures"
    if has_versus:
        title = "Agreement" if outcome.selection else f"{title}, minus the baseline's"
    keys = [*outcome.by, "subject", *["versus"] * has_versus, *["class"] * per_class, "n"]
    metrics = list(dict.fromkeys(b.metric for section in sections for b in section.blocks))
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
        names += [row["subject"], *[row["versus"]] * has_versus, *[str(row["label"])] * per_class]
        identity = (row["summary"], *groups, type(row["label"]), *names, f"{row['n']:,}")
        lines.setdefault(identity, {})[row["metric"]] = row
    for identity, cells in lines.items():
        sheet.lines.append((list(identity[-len(keys) :]), [cells.get(name) for name in metrics]))
    sheet.remarks += _notes(rows)
    return sheet


def _within(sections: list[Section], most_lines: int, remarks: list[str]) -> Iterator[Section]:
    for section in sections:
        metric = headline(section.blocks)
        blocks = [block for block in section.blocks if block.metric == metric]
        lines = sum(len(block.value) for block in blocks)
        which = f"{section.summary} " if section.summary else ""
        if lines <= most_lines or (blocks[0].label is None and section.groups.count == 1):
            yield section
        elif blocks[0].label is not None:
            remarks.append(f"Left out: {lines:,} {which}lines of classes.")
        else:
            count = max(most_lines // 2 // len(blocks), 1)
            remarks.append(
                f"Left out: {section.groups.count - count:,} of {section.groups.count:,} {which}"
                f"groups. Those shown have the lowest {metric}."
            )
            yield only_groups(section, lowest_groups(section, metric, count))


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
