"""A log's counts with their groups and classes in order, ready for formulas."""

from dataclasses import dataclass, replace

import numpy as np

from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import Mark, other_than
from crosstally._errors import InputError
from crosstally._kernels.jit import Array
from crosstally._results.groups import rank_groups
from crosstally._results.prepared import Scale, Tables
from crosstally._results.rows import Groups
from crosstally._tallies.counts import Counts
from crosstally._tallies.log import LogCounts

_MOST_CLASS_ROWS = 50_000_000


@dataclass(frozen=True)
class Ranked:
    groups: Groups
    scale: Scale
    tables: list[Tables]  # Each subject's own, followed by its comparison with the baseline.


def rank(tally: LogCounts) -> Ranked:
    plan, counts = tally.plan, [tally.counts[subject] for subject in tally.plan.predicted]
    groups, positions = rank_groups(
        plan.by if any(map(len, counts)) else (), [cells.keys for cells in counts]
    )
    first_label = len(plan.key_columns)
    for at, cells in enumerate(counts):
        truth, predicted = cells.keys[first_label : first_label + 2]
        is_valid = other_than(truth, Mark.LEFT_OUT) & other_than(predicted, Mark.LEFT_OUT)
        counts[at], positions[at] = cells.where(is_valid), positions[at][is_valid]
    label_set = plan.rules.label_set.with_orders(tally.orders)
    classes = label_set.arrange([key for cells in counts for key in cells.keys[first_label:]])
    real = len(classes.labels) - sum(isinstance(label, Mark) for label in classes.labels[-2:])
    scale = Scale(_as_written(classes.labels), classes.scores, real, len(label_set.listed))
    if groups.count * scale.declared > _MOST_CLASS_ROWS:
        raise InputError(
            f"{groups.count:,} groups of {scale.declared:,} declared labels are past the limit of "
            f"{_MOST_CLASS_ROWS:,} classes in all. Is a --by column an id?"
        )
    unit_column = plan.key_columns[len(plan.by) :]
    units, unit_of = rank_groups(unit_column, [cells.keys[len(plan.by) :] for cells in counts])

    def tables_of(subject: str, versus: str | None, cells: Counts) -> Tables:
        *keys, _ = cells.keys
        by_unit = cells.regrouped(cells.keys) if plan.unit else None
        count = max(units.count, 1) if plan.unit else 0
        return Tables(subject, versus, cells.regrouped(keys), groups.count, scale, by_unit, count)

    ranks, tables = iter(classes.ranks), []
    for subject, cells, group, unit in zip(plan.predicted, counts, positions, unit_of, strict=True):
        labels = [Coded(next(ranks)) for _ in cells.keys[first_label:]]
        own = replace(cells, keys=[Coded(group), *labels[:2], Coded(unit)])
        tables.append(tables_of(subject, None, own))
        if len(labels) > 2:
            paired = replace(cells, keys=[Coded(group), *labels, Coded(unit)])
            is_valid = other_than(cells.keys[-1], Mark.LEFT_OUT)
            tables.append(tables_of(subject, plan.baseline, paired.where(is_valid)))
    return Ranked(groups, scale, tables)


def _as_written(labels: Array) -> Array:
    """Among text, true and false are words like any other."""
    if labels.dtype.kind != "O" or not any(isinstance(label, str) for label in labels):
        return labels
    return np.array([str(x).lower() if isinstance(x, bool) else x for x in labels], object)
