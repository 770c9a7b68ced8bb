"""Result rows as dot plots, worst first."""

import math
from collections.abc import Sequence

from crosstally._report.charts.shapes import Dot, DotPlot
from crosstally._report.formatting import key_shown
from crosstally._report.worst import worst_entries
from crosstally._results.gates import Rule
from crosstally._results.rows import Block, Groups, Section

_MOST_DOTS = 40


def dot_plot(title: str, rows: Section, rules: Sequence[Rule]) -> DotPlot:
    """A dot for each group and subject. `rules` are those about these rows."""
    has_one_subject = len(rows.blocks) == 1 and rows.groups.count > 1
    dots, noted = [], 0
    for block, at in worst_entries(rows.blocks, _MOST_DOTS, rules):
        names = group_names(rows.groups, block.group[at])
        if not has_one_subject:
            is_pair = block.metric.is_paired
            names.append(f"{block.subject} vs {block.versus}" if is_pair else block.subject)
        dots.append(dot_of(", ".join(names), block, at, rules))
        noted += block.note is not None and block.note[at] is not None
    remarks = rule_remarks(rules)
    if noted:
        remarks.append(f"{noted} of these have a note, under their table.")
    if len(rows) > len(dots):
        remarks.append(f"The worst {len(dots)}. Left out: {len(rows) - len(dots):,} more.")
    return DotPlot(title, remarks, dots)


def dot_of(name: str, block: Block, at: int, rules: Sequence[Rule]) -> Dot:
    entry = block.take(slice(at, at + 1))
    rules = [rule for rule in rules if rule.applies_to(entry)[0]]
    low, high = (math.nan if end is None else float(end[0]) for end in (entry.low, entry.high))
    limits = tuple(
        x for rule in rules for x in {rule.limit, -rule.limit if rule.is_absolute else rule.limit}
    )
    fails = not all(rule.holds(entry)[0] for rule in rules)
    return Dot(name, float(entry.value[0]), low, high, limits, fails)


def rule_remarks(rules: Sequence[Rule]) -> list[str]:
    return [f"Dashed: {rule.text}" for rule in rules]


def group_names(groups: Groups, group: int) -> list[str]:
    """A word explains itself, but a number or a letter needs its column's name."""
    return [
        key if sum(map(str.isalpha, key)) > 1 else f"{column} {key_shown(key)}"
        for column, key in groups.named(group).items()
    ]
