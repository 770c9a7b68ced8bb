"""Result rows as tables for people: a line for each group and subject, a column for each metric."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from crosstally._formulas.metric import Metric
from crosstally._report.cluster_sheet import sheet_by_k
from crosstally._report.figures import figure_text, key_shown
from crosstally._report.leaderboard import (
    is_lost_to_correction,
    runs_in_order,
    verdict_of,
    with_neighbours_only,
)
from crosstally._report.rater_pairs import odd_one_out
from crosstally._report.sheet import EVERYTHING, Sheet, notes_of, rows_with_text
from crosstally._report.worst import by_importance, worst_classes, worst_groups, worst_pairs
from crosstally._results.classes import SYMMETRIC_METRICS
from crosstally._results.outcome import Comparison, Outcome
from crosstally._results.rows import Section

_FEW_CHANGES, _MANY_CHANGES = 5, 50


def sheets_of(outcome: Outcome, most_lines: int | None) -> list[Sheet]:
    """With `most_lines`, a sheet keeps the worst groups and classes, and says what it left out."""
    sheets, every, comparison = [], outcome.sections, outcome.comparison
    if comparison and comparison.baseline is None:
        every = list(map(with_neighbours_only, every))
    if by_k := sheet_by_k(outcome, most_lines):
        sheets, every = [by_k], [every[0].only(False, True)]
    subgroups = dict.fromkeys(section.subgroup for section in every)
    for subgroup, versus, per_class in itertools.product(subgroups, (False, True), (False, True)):
        sections = [x.only(versus, per_class) for x in every if x.subgroup == subgroup]
        if not per_class and not outcome.is_macro:
            sections = [_with_both_classes(x, versus) for x in every if x.subgroup == subgroup]
        if sections := [section for section in sections if section.blocks]:
            sheets.append(_sheet(outcome, sections, most_lines))
    if comparison:
        sheets[0].remarks += comparison.remarks
        if comparison.changed:
            sheets.append(
                _changes_sheet(
                    comparison, _FEW_CHANGES if (most_lines or 0) < 100 else _MANY_CHANGES
                )
            )
    return sheets


def _with_both_classes(section: Section, versus: bool) -> Section:
    """The headline of two classes has each one's value, in place of their mean."""
    headline = section.only(versus, False)
    if len(section.labels) != 2 or section.has_positive:
        return headline
    classes = {(b.subject, b.versus, b.metric): b for b in section.only(versus, True).blocks}
    blocks = []
    for block in headline.blocks:
        if not block.metric.has_class_mean or block.metric.name in SYMMETRIC_METRICS:
            blocks.append(block)
            continue
        both = classes[block.subject, block.versus, block.metric]
        for position, label in enumerate(section.labels.tolist()):
            metric = _of_class(block.metric, str(label))
            one = both.take(np.asarray(both.label) == position)
            blocks.append(replace(one, metric=metric, label=None, support=None))
    return headline.with_blocks(blocks)


@functools.lru_cache(64)
def _of_class(metric: Metric, label: str) -> Metric:
    return replace(metric, name=f"{metric.name}[{label}]", per_class=False)


def _changes_sheet(comparison: Comparison, most: int) -> Sheet:
    changes, figures = comparison.changes(most), ["value", "baseline_value", "difference"]
    keys = [name for name in changes[0] if name not in (*figures, "versus")]
    lines: list[tuple[list[str], list[dict[str, Any] | None]]] = [
        (
            [key_shown(change[key]) for key in keys],
            [
                {"value": change[x], "text": figure_text(change[x]), "interval": "", "note": None}
                for x in figures
            ],
        )
        for change in changes
    ]
    sheet = Sheet(
        "Changes from the baseline, worst first",
        [key.split(".", 1)[-1] for key in keys],
        [(name,) for name in figures],
        lines,
    )
    if comparison.changed > most:
        sheet.remarks.append(
            f"Left out: {comparison.changed - most:,} more. --changes FILE has them all."
        )
    return sheet


def _sheet(outcome: Outcome, sections: list[Section], most_lines: int | None) -> Sheet:
    first = sections[0].blocks[0]
    has_versus, per_class = first.versus is not None, first.label is not None
    part = "cluster" if outcome.selection else "class"
    title = f"Per {part}" if per_class else "Figures"
    if has_versus:
        others = {block.versus for block in sections[0].blocks}
        title += (
            f", minus those of {first.versus}" if len(others) == 1 else ": subject minus versus"
        )
        title = "Pairs" if all(b.metric.is_paired for b in sections[0].blocks) else title
    if outcome.comparison and not per_class:
        other = "the baseline" if outcome.comparison.baseline else "the next"
        title = f"Each run against {other}" if has_versus else "Leaderboard"
    if subgroup := sections[0].subgroup:
        title = f"{title}, by {subgroup}"
    by = list(sections[0].groups.keys)
    fields = {"subject": "subject"}  # By heading.
    if has_versus:
        fields["versus"] = "versus"
    if per_class:
        fields[part] = "label"
    keys = [*by, *fields, "n"]
    metrics = list(dict.fromkeys(b.metric.name for section in sections for b in section.blocks))
    if outcome.comparison and has_versus and outcome.level and (most_lines or 100) < 100:
        # On a terminal the interval stands for the error, so that a pair fits on one line.
        metrics = [name for name in metrics if name != "stderr"]
    means = {b.metric.name for b in sections[0].blocks if b.metric.has_class_mean}
    if per_class or sections[0].has_positive:
        means = set()
    headings: list[tuple[str, ...]] = [
        (name, "macro") if name in means else (name,) for name in metrics
    ]
    sheet = Sheet(title, keys, headings, [])
    if most_lines is not None:
        sections = list(_within(sections, most_lines, sheet.remarks))
        if sheet.remarks:
            sheet.remarks.append(EVERYTHING)
    rows = rows_with_text(sections)
    lines: dict[tuple[Any, ...], dict[str, Any]] = {}
    for row in rows:
        groups = [row["group"].get(name) for name in by]
        names = [f"({row['summary']})" if key is None else key_shown(key) for key in groups]
        names += [str(row[field]) for field in fields.values()]
        identity = (row["summary"], *groups, type(row["label"]), *names, f"{row['n']:,}")
        lines.setdefault(identity, {})[row["metric"]] = row
    for identity, cells in lines.items():
        sheet.lines.append((list(identity[-len(keys) :]), [cells.get(name) for name in metrics]))
    if outcome.comparison and not per_class:
        _as_leaderboard(sheet, outcome, outcome.comparison, list(lines.values()))
    if first.metric.is_paired and not subgroup:
        sheet.remarks += odd_one_out(outcome)
    sheet.remarks += notes_of(rows)
    return sheet


def _as_leaderboard(
    sheet: Sheet, outcome: Outcome, comparison: Comparison, cells: list[dict[str, Any]]
) -> None:
    """Put each group's lines in the order of their ranks, and give each pair its verdict."""
    places: dict[tuple[Any, ...], int] = {}
    for section in outcome.sections:
        for group, runs in runs_in_order(section).items():
            for run in runs:
                places[section.summary, *section.groups.named(group).values(), run] = len(places)
    firsts = [next(iter(own.values())) for own in cells]
    if firsts[0]["versus"] is not None:
        is_low_best = outcome.sections[0].blocks[0].metric.best == "low"
        sheet.keys.insert(-1, "verdict")
        for (keys, _), own in zip(sheet.lines, cells, strict=True):
            keys.insert(-1, verdict_of(own, comparison, is_low_best))
        if any(is_lost_to_correction(own, comparison) for own in cells):
            sheet.remarks.append(
                "A verdict follows p_holm, which allows for the number of pairs. Intervals do not."
            )
    order = [places[row["summary"], *row["group"].values(), row["subject"]] for row in firsts]
    sheet.lines = [
        line for _, line in sorted(zip(order, sheet.lines, strict=True), key=lambda x: x[0])
    ]


def _within(sections: list[Section], most_lines: int, remarks: list[str]) -> Iterator[Section]:
    for section in sections:
        metric = by_importance(section)[0]
        blocks = [block for block in section.blocks if block.metric == metric]
        lines, groups = sum(len(block.value) for block in blocks), section.groups.count
        which = f"{section.summary} " if section.summary else ""
        if lines <= most_lines or (
            blocks[0].label is None and groups == 1 and not metric.is_paired
        ):
            yield section
            continue
        if metric.is_paired and len(blocks) > most_lines // 2:
            count = most_lines // 2
            left_out = f"{lines - count:,} of {lines:,} {which}lines of pairs"
            yield worst_pairs(section, metric, count)
        elif blocks[0].label is None:
            count = max(most_lines // 2 // len(blocks), 1)
            left_out = f"{groups - count:,} of {groups:,} {which}groups"
            yield worst_groups(section, metric, count)
        else:
            count = most_lines // 6
            left_out = f"{lines - count:,} of {lines:,} {which}lines of classes"
            yield worst_classes(section, metric, count)
        remarks.append(f"Left out: {left_out}. Those shown have the worst {metric.name}.")
