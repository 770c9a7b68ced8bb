"""The sheets of `compare`: runs in order, each beside one other, and the worst changes."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from crosstally._formulas.runs import RANK
from crosstally._results.outcome import Comparison
from crosstally._results.rows import Block, Section


def rank_blocks(section: Section) -> list[Block]:
    return [block for block in section.blocks if block.metric is RANK]


def runs_in_order(section: Section) -> dict[int, list[str]]:
    """By group, best first. A run with no rank comes last."""
    entries = [
        (group, np.inf if np.isnan(rank) else rank, at, block.subject)
        for at, block in enumerate(rank_blocks(section))
        for group, rank in zip(block.group.tolist(), block.value.tolist(), strict=True)
    ]
    return {
        group: [entry[-1] for entry in own]
        for group, own in itertools.groupby(sorted(entries), key=lambda entry: entry[0])
    }


def with_neighbours_only(section: Section) -> Section:
    """Of all the pairs, only those of a run and the next below it."""
    neighbours: dict[frozenset[str | None], list[int]] = {}
    for group, runs in runs_in_order(section).items():
        for pair in itertools.pairwise(runs):
            neighbours.setdefault(frozenset(pair), []).append(group)

    def kept() -> Iterator[Block]:
        for block in section.blocks:
            if block.versus is None:
                yield block
            elif groups := neighbours.get(frozenset([block.subject, block.versus])):
                yield block.take(np.isin(block.group, groups))

    return section.with_blocks(list(kept()))


def verdict_of(cells: dict[str, Any], comparison: Comparison, is_low_best: bool) -> str:
    """In words, from a pair's rows by metric."""
    mean, p = cells["mean"]["value"], cells["p_holm"]["value"]
    if mean is None:
        return "nothing in common"
    if p is None or p >= comparison.alpha:
        return "no clear difference"
    return "better" if (mean > 0) != is_low_best else "worse"


def is_lost_to_correction(cells: dict[str, Any], comparison: Comparison) -> bool:
    """Whether the pair would be clear if it were the only one."""
    p, corrected = cells["p"]["value"], cells["p_holm"]["value"]
    return p is not None and bool(p < comparison.alpha <= corrected)
