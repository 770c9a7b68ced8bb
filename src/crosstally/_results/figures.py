"""Tables to blocks of result rows, with a note for each figure that is undefined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crosstally._errors import shown
from crosstally._formulas.labels import Metric
from crosstally._formulas.rates import mean_over_classes
from crosstally._formulas.table import Table
from crosstally._kernels.jit import Array
from crosstally._results.prepared import Tables
from crosstally._results.rows import Block

_NO_SCORE = "undefined: predictions that were counted as wrong have no score"


@dataclass(frozen=True)
class Figure:
    """A metric's single figure for each group, or its value for each class of each group."""

    metric: Metric
    per_class: bool

    def of(self, table: Table) -> Array:
        values = self.metric.formula(table)
        is_mean = self.metric.per_class and not self.per_class
        return mean_over_classes(table, values) if is_mean else values

    def across(self, sides: Sequence[Table], then: Callable[[Array], Array] = np.asarray) -> Array:
        """The subject's figure, less the baseline's if there is one. `then` may average each."""
        own, *baseline = (then(self.of(table)) for table in sides)
        return own - baseline[0] if baseline else own


def figures_of(metrics: Sequence[Metric]) -> Iterator[Figure]:
    for metric in metrics:
        yield Figure(metric, False)
        if metric.per_class:
            yield Figure(metric, True)


def figure_block(tables: Tables, figure: Figure) -> Block:
    """It has an entry for every slot, even those of the class of wrong predictions."""
    metric, table, layout = figure.metric, tables.sides[0], tables.layout
    value = figure.across(tables.sides)[0]
    block = Block(
        tables.subject, metric.name, tables.every_group, value, tables.n, None, tables.versus
    )
    if figure.per_class:
        block.group, block.label = layout.slot_group, layout.slot_class
    unexplained = np.isnan(block.value)
    if not unexplained.any():
        return block

    def explain(entries: Array, note: str | Array) -> None:
        block.add_note(unexplained & entries, note)
        unexplained[entries] = False

    explain((table.total[0] == 0)[block.group], "undefined: there are no rows, or no weight")
    if metric.needs_order:
        explain(tables.wrong > 0, _NO_SCORE)
    if metric.per_class and not figure.per_class:
        explain(unexplained.copy(), _notes_on_classes(tables, metric, unexplained))
    explain(unexplained.copy(), f"undefined: {metric.undefined_when}")
    return block


def _notes_on_classes(tables: Tables, metric: Metric, groups: Array) -> Array:
    """For each of these groups, a note that names the class that leaves its mean undefined."""
    table, layout = tables.sides[0], tables.layout
    members = np.isnan(Figure(metric, True).across(tables.sides)[0]) & (
        table.tp[0] + table.fn[0] > 0
    )
    culprit = np.zeros(tables.groups, np.int64)
    culprit[layout.slot_group[members][::-1]] = layout.slot_class[members][::-1]
    classes, which = np.unique(culprit[groups], return_inverse=True)
    notes = [
        f"undefined, as it is for class {shown(label)}: {metric.undefined_when}"
        for label in tables.scale.labels[classes].tolist()
    ]
    return np.array(notes, object)[which]
