"""Tables to blocks of result rows, with a note for each figure that is undefined."""

from collections.abc import Iterator, Sequence

import numpy as np

from crosstally._errors import shown
from crosstally._formulas.catalog import Metric
from crosstally._formulas.rates import mean_over_classes
from crosstally._jobs.ranking import Tables
from crosstally._jobs.rows import Block
from crosstally._kernels.jit import Array


def figure_blocks(subject: str, tables: Tables, metrics: Sequence[Metric]) -> Iterator[Block]:
    table, layout = tables.observed, tables.layout
    every_group = np.arange(tables.groups, dtype=np.int32)
    for metric in metrics:
        values = metric.formula(table)
        if not metric.per_class:
            single = Block(subject, metric.name, every_group, values[0], tables.n)
            single.add_note(np.isnan(single.value), f"undefined: {metric.undefined_when}")
            yield single
            continue
        mean = mean_over_classes(table, values)[0]
        single = Block(subject, metric.name, every_group, mean, tables.n)
        members = np.isnan(values[0]) & (table.tp[0] + table.fn[0] > 0)
        _name_undefined_class(single, tables, members, metric)
        yield single
        classes = Block(
            subject, metric.name, layout.slot_group, values[0], tables.n, layout.slot_class
        )
        classes.add_note(np.isnan(classes.value), f"undefined: {metric.undefined_when}")
        yield classes


def _name_undefined_class(block: Block, tables: Tables, members: Array, metric: Metric) -> None:
    culprit = np.full(tables.groups, -1)
    culprit[tables.layout.slot_group[members][::-1]] = tables.layout.slot_class[members][::-1]
    blamed = culprit >= 0
    classes, which = np.unique(culprit[blamed], return_inverse=True)
    notes = [
        f"undefined, as it is for class {shown(label)}: {metric.undefined_when}"
        for label in tables.scale.labels[classes].tolist()
    ]
    block.add_note(blamed, np.array(notes, object)[which])
    block.add_note(np.isnan(block.value) & ~blamed, "undefined: there are no rows")
