"""Put the groups of several tallies in one natural order."""

from collections.abc import Container, Sequence

import numpy as np

from crosstally._arrays import Codes
from crosstally._encoding.coded import Coded, concatenate, split_like
from crosstally._encoding.key_rules import KeyRules
from crosstally._encoding.keys import in_natural_order
from crosstally._kernels.numbering import distinct_rows
from crosstally._results.rows import Groups


def rank_groups(
    by: Sequence[str],
    tallies: Sequence[tuple[Sequence[Coded], int]],
    rules: KeyRules | None = None,
    ids: Container[str] = (),
) -> tuple[Groups, list[Codes]]:
    """The groups, and each tally's cells as positions among them.

    A tally is given as its keys for `by`, and its number of cells. With `rules`, keys that
    differ only in case are refused, except in the columns `ids`.
    """
    if not by:
        return Groups({}, 1), [np.zeros(cells, np.int32) for _, cells in tallies]
    columns = {}
    for at, name in enumerate(by):
        parts = [keys[at] for keys, _ in tallies]
        column = parts[0] if len(parts) == 1 else concatenate(parts)
        columns[name] = in_natural_order(column, name, rules, is_id=name in ids)
    groups, positions = _distinct(columns)
    return groups, split_like(positions, [keys[0] for keys, _ in tallies])


def coarser_groups(groups: Groups, kept: Sequence[str]) -> tuple[Groups, Codes]:
    """The groups of only some columns, and the position among them of each finer group."""
    if not kept:
        return Groups({}, 1), np.zeros(groups.count, np.int32)
    return _distinct({name: groups.keys[name] for name in kept})


def _distinct(columns: dict[str, Coded]) -> tuple[Groups, Codes]:
    positions, codes = distinct_rows([column.codes for column in columns.values()])
    keys = {
        name: Coded(code, column.values)
        for (name, column), code in zip(columns.items(), codes, strict=True)
    }
    return Groups(keys, len(codes[0])), positions
