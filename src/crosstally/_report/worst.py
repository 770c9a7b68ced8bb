"""Which rows to show, where there is no room for all."""

from collections.abc import Sequence

import numpy as np

from crosstally._arrays import Array
from crosstally._formulas.metric import Metric
from crosstally._results.gates import Rule
from crosstally._results.rows import Block, Section

# More labels than this are likely ids, whose distances mean nothing.
_LONGEST_SCALE = 20


def by_importance(section: Section) -> list[Metric]:
    """The section's metrics. The first is the one by which groups are called worst."""

    def importance(metric: Metric) -> int:
        return (
            0 if metric.needs_order and len(section.labels) > _LONGEST_SCALE else metric.importance
        )

    defined = [block.metric for block in section.blocks if not np.isnan(block.value).all()]
    return sorted(
        dict.fromkeys(defined or [section.blocks[0].metric]), key=importance, reverse=True
    )


def worst_groups(section: Section, metric: Metric, count: int) -> Section:
    """A group is as bad as its worst subject. Undefined values come last."""
    lowest = np.full(section.groups.count, np.nan)
    for block in section.blocks:
        if block.metric == metric:
            np.fmin.at(lowest, block.group, _merit(block))
    groups = lowest.argsort(kind="stable")[:count]
    return section.with_blocks([b.take(np.isin(b.group, groups)) for b in section.blocks])


def worst_classes(section: Section, metric: Metric, count: int) -> Section:
    """Of a section of per-class blocks, in which a subject's blocks have the same entries."""
    kept: dict[str, list[int]] = {block.subject: [] for block in section.blocks}
    for block, at in worst_entries([b for b in section.blocks if b.metric == metric], count):
        kept[block.subject].append(at)
    return section.with_blocks(
        [block.take(np.array(sorted(kept[block.subject]), int)) for block in section.blocks]
    )


def worst_pairs(section: Section, metric: Metric, count: int) -> Section:
    """Of a section in which every block has an entry for each group."""
    worst = worst_entries([block for block in section.blocks if block.metric == metric], count)
    return section.with_blocks(
        [
            block.take(slice(at, at + 1))
            for pair, at in worst
            for block in section.blocks
            if (block.subject, block.versus) == (pair.subject, pair.versus)
        ]
    )


def worst_entries(
    blocks: Sequence[Block], count: int, rules: Sequence[Rule] = ()
) -> list[tuple[Block, int]]:
    """Those that break a rule come first, and among the rest undefined values come last."""
    keys = [np.concatenate(list(map(_merit, blocks)))]
    if rules:
        holds = [np.all([rule.holds(block) for rule in rules], axis=0) for block in blocks]
        keys.append(np.concatenate(holds))
    order = np.lexsort(keys)[:count]
    starts = np.cumsum([0, *(len(block.value) for block in blocks)])
    owners = starts.searchsorted(order, "right") - 1
    return [(blocks[b], int(at - starts[b])) for b, at in zip(owners, order, strict=True)]


def _merit(block: Block) -> Array:
    """Higher is better."""
    if block.metric.best == "zero":
        return -np.abs(block.value)
    return -block.value if block.metric.best == "low" else block.value
