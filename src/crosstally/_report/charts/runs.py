"""The plots of `compare`: the leaderboard, and the matrix of pairs."""

import numpy as np

from crosstally._formulas.runs import P_HOLM
from crosstally._report.charts.dots import dot_of, group_names, rule_remarks
from crosstally._report.charts.shapes import DotPlot, Gallery, Grid
from crosstally._report.leaderboard import runs_in_order
from crosstally._results.outcome import Comparison, Outcome
from crosstally._results.rows import Block, Section

_MOST_GROUPS = 6
_MOST_DOTS = 40
_MOST_IN_A_MATRIX = 14


def run_galleries(outcome: Outcome, comparison: Comparison) -> list[Gallery]:
    own = outcome.sections[0]
    mean = own.blocks[0].metric
    rules = [g.rule for g in outcome.gates if g.rule.metric is mean and g.rule.summary is None]
    caption = f"Lines are {outcome.level * 100:g}% intervals. " if outcome.level else ""
    if own.groups.count > _MOST_GROUPS:
        caption += f"Left out: {own.groups.count - _MOST_GROUPS:,} of {own.groups.count:,} groups."
    board = Gallery("Best first", caption)
    pairs = Gallery(
        "Pairs",
        "Each row's mean less each column's. Blue is clearly better, and red clearly worse.",
    )
    for group, runs in list(runs_in_order(own).items())[:_MOST_GROUPS]:
        names = group_names(own.groups, group)
        for versus in dict.fromkeys([None, comparison.baseline]):
            blocks = {
                b.subject: b
                for b in _in_group(own, group)
                if b.metric is mean and b.versus == versus
            }
            gated = [rule for rule in rules if rule.is_paired == (versus is not None)]
            dots = [
                dot_of(x, blocks[x], 0, gated if x != comparison.baseline else ())
                for x in runs
                if x in blocks
            ]
            remarks = rule_remarks(gated) + _left_out(len(dots), _MOST_DOTS)
            title = ", ".join([mean.name if versus is None else f"minus {versus}", *names])
            if dots:
                board.charts.append(DotPlot(title, remarks, dots[:_MOST_DOTS], versus is not None))
        if len(runs) > 1:
            pairs.charts.append(
                _matrix(", ".join(names) or mean.name, own, group, runs, comparison)
            )
    return [board, pairs] if pairs.charts else [board]


def _in_group(section: Section, group: int) -> list[Block]:
    return section.with_blocks(
        [b.take(b.group == group) for b in section.blocks if b.label is None]
    ).blocks


def _matrix(title: str, own: Section, group: int, runs: list[str], comparison: Comparison) -> Grid:
    shown, mean = runs[:_MOST_IN_A_MATRIX], own.blocks[0].metric
    if comparison.baseline in runs[_MOST_IN_A_MATRIX:]:
        shown[-1] = str(comparison.baseline)
    differences, is_clear = (
        np.full((len(shown),) * 2, np.nan),
        np.zeros((len(shown),) * 2, np.bool_),
    )
    among = own.with_blocks([b for b in own.blocks if b.subject in shown and b.versus in shown])
    for block in _in_group(among, group):
        row, column = shown.index(block.subject), shown.index(str(block.versus))
        if block.metric is mean:
            differences[row, column], differences[column, row] = block.value[0], -block.value[0]
        elif block.metric is P_HOLM:
            is_clear[row, column] = is_clear[column, row] = block.value[0] < comparison.alpha
    leads = np.sign(np.nan_to_num(differences)) * is_clear * (-1 if mean.best == "low" else 1)
    return Grid.of_pairs(title, _left_out(len(runs), _MOST_IN_A_MATRIX), shown, differences, leads)


def _left_out(runs: int, most: int) -> list[str]:
    return [f"Left out: {runs - most:,} more runs."] if runs > most else []
