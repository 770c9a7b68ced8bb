"""Which rows to show, where there is no room for all."""

from collections.abc import Sequence

import numpy as np

from crosstally._formulas.labels import METRICS
from crosstally._kernels.jit import Array
from crosstally._results.gates import Rule
from crosstally._results.rows import Block, Section

_HEADLINES = ("quadratic_kappa", "kappa", "cluster_kappa", "accuracy")
# More labels than this are likely ids, whose distances mean nothing.
_LONGEST_SCALE = 20


def by_importance(section: Section) -> list[str]:
    """The section's metrics. The first is the one by which groups are called worst."""
    defined = [block.metric for block in section.blocks if not np.isnan(block.value).all()]
    headlines = _HEADLINES[1:] if len(section.labels) > _LONGEST_SCALE else _HEADLINES
    names = [name for name in headlines if name in defined] + defined
    return list(dict.fromkeys(names or [section.blocks[0].metric]))


def worst_groups(section: Section, metric: str, count: int) -> Section:
    """A group is as bad as its worst subject. Undefined values come last."""
    lowest = np.full(section.groups.count, np.nan)
    for block in section.blocks:
        if block.metric == metric:
            np.fmin.at(lowest, block.group, _merit(block))
    groups = lowest.argsort(kind="stable")[:count]
    return section.with_blocks([b.take(np.isin(b.group, groups)) for b in section.blocks])


def worst_classes(section: Section, metric: str, count: int) -> Section:
    """Of a section of per-class blocks, in which a subject's blocks have the same entries."""
    kept: dict[str, list[int]] = {block.subject: [] for block in section.blocks}
    for block, at in worst_entries([b for b in section.blocks if b.metric == metric], count):
        kept[block.subject].append(at)
    return section.with_blocks(
        [block.take(np.array(sorted(kept[block.subject]), int)) for block in section.blocks]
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
    metric = METRICS.get(block.metric)
    is_best_at_zero = metric.is_best_at_zero if metric else block.metric == "davies_bouldin"
    return -np.abs(block.value) if is_best_at_zero else block.value
