"""Confusion matrices with one more row than was seen, in each of a few directions.

A small sample may hold none of the rows that would move a metric most, such as an error in a rare
class. A robust interval leaves room for one. Each direction is an entry of the leading axis.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._formulas.table import ClassCounts, Layout, Table

# A row is spread evenly over the classes of the truth. It is predicted right, as a neighbouring
# class, as the lowest class, as the highest, as the further of those, or as no class at all.
_PREDICTIONS = 7
_DIRECTIONS = np.array(
    [[1, 0, 0, 0, 0, 0, 0], [0, 0.5, 0.5, 0, 0, 0, 0], *np.eye(_PREDICTIONS)[3:]], np.float64
)
# For TP, FN, FP and TN, what the same row is for a subject that predicted the opposite.
_OPPOSITE = [1, 0, 3, 2]


def with_class_row(tables: Sequence[Table], weight: Floats) -> list[ClassCounts]:
    """Each class against the rest, with `weight` of its group added to one of its four counts."""
    added = np.eye(4)[:, :, None] * weight[tables[0].layout.slot_group]
    return [
        ClassCounts(*(np.array([table.tp, table.fn, table.fp, table.tn]) + extra))
        for table, extra in zip(tables, (added, added[:, _OPPOSITE]), strict=False)
    ]


def with_spread_row(tables: Sequence[Table], weight: Floats) -> list[Table]:
    """Whole tables with `weight` added to each group. Of a pair, one subject at a time is right."""
    layout = tables[0].layout
    truth = np.flatnonzero(tables[0].tp[0] + tables[0].fn[0])
    group = layout.slot_group[truth]
    wider, order = _with_pseudo_cells(layout, truth)
    shares = weight[group] / np.bincount(group, minlength=layout.groups)[group]
    directions = [_DIRECTIONS]
    if len(tables) > 1:
        right = np.repeat(_DIRECTIONS[:1], len(_DIRECTIONS) - 1, axis=0)
        directions = [np.vstack([_DIRECTIONS[1:], right]), np.vstack([right, _DIRECTIONS[1:]])]
    extended = []
    for column, (table, predictions) in enumerate(zip(tables, directions, strict=True), 1):
        observed = table.amounts.repeat(len(predictions), axis=0)
        amounts = np.hstack([observed, np.kron(predictions, shares)])
        extended.append(Table(wider, amounts[:, order], column, table.unit))
    return extended


def _with_pseudo_cells(layout: Layout, truth: Codes) -> tuple[Layout, Codes]:
    """A layout in which each of these slots has a cell for each of the predictions.

    Also the order that sorts the real cells, followed by those, by group.
    """
    group, scores = layout.slot_group[truth], layout.class_scores
    first, count = layout.slot_starts[group], np.diff(layout.slot_starts)[group]
    position = truth - first  # Of the true class, among the group's classes.
    lowest, highest = np.zeros_like(count), count - 1
    places = [(position + step) % count for step in (0, 1, -1)]
    places += [lowest, highest, np.where(2 * position < count, highest, lowest)]
    no_class = int(layout.slot_class.max(initial=0)) + 1 if scores is None else len(scores)
    predicted = [
        *(layout.slot_class[first + place] for place in places),
        np.full(len(truth), no_class),
    ]
    added = [np.tile(layout.slot_class[truth], _PREDICTIONS), np.concatenate(predicted)]
    groups = np.concatenate([layout.cell_group, np.tile(group, _PREDICTIONS)])
    order = groups.argsort(kind="stable")
    columns = [
        np.concatenate([layout.slot_class[slots], added[min(at, 1)]])[order]
        for at, slots in enumerate(layout.columns)
    ]
    wider = Layout.for_groups(groups[order], layout.groups, columns, 0, None)
    return replace(wider, class_scores=None if scores is None else np.append(scores, np.nan)), order
