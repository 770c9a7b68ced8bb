"""Find the header where it stands again among the rows, as it does after `cat`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from crosstally._encoding.coded import text_buffers
from crosstally._errors import InputError, listing
from crosstally._kernels.text import rows_starting_like
from crosstally._sources.names import folded

_BOM = "\ufeff"


def repeated_headers(
    names: Sequence[str],
    columns: Sequence[Any],
    cells_of: Callable[[int], list[str]],
    locate: Callable[[int], str],
) -> list[int]:
    """`columns` are some of a block's, and `cells_of` gives all the cells of one of its rows."""
    header = list(map(_bare, names))
    rows = [
        row
        for row in _rows_with_a_name(columns, names)
        if sorted(map(_bare, cells_of(row))) == sorted(header)
    ]
    if not rows or _are_labels(header, columns, rows):
        return []
    for row in rows:
        if list(map(_bare, cells_of(row))) != header:
            raise InputError(
                f"{locate(row)} is a header with the columns in another order: "
                f"{listing(cells_of(row))}. Give the files one by one, not joined into one."
            )
    return rows


def _bare(cell: str) -> str:
    return folded(cell.removeprefix(_BOM))


def _rows_with_a_name(columns: Sequence[Any], names: Sequence[str]) -> list[int]:
    """Those with a column's name in each of these columns. Names that are numbers could be data."""
    if not any(sign.isalpha() for name in names for sign in name):
        return []
    # First bytes and lengths rule out nearly every cell, without hashing it.
    shortest = np.full(256, np.iinfo(np.int64).max)
    for name in filter(None, names):
        for spelling in (name, name.strip(), name.upper(), name.lower(), _BOM + name):
            for first in spelling.encode()[:1]:
                shortest[first] = min(shortest[first], len(spelling.encode()))
    candidates = []
    for column in sorted(columns[:3], key=lambda column: column.get_total_buffer_size()):
        candidates.append(rows_starting_like(*text_buffers(column), shortest))
        if not len(candidates[-1]):
            return []
    rows = min(candidates, key=len)
    bare = set(map(_bare, names))
    for column in columns:
        if not len(rows):
            break
        cells = column.take(rows).dictionary_encode()
        is_name = np.array([_bare(cell) in bare for cell in cells.dictionary.to_pylist()])
        rows = rows[is_name[cells.indices.to_numpy()]]
    return rows.tolist()  # type: ignore[no-any-return]


def _are_labels(header: list[str], columns: Sequence[Any], rows: list[int]) -> bool:
    """Raters A and B may well give the grades A and B."""
    others = np.delete(np.arange(len(columns[0])), rows)
    seen = {_bare(cell) for column in columns for cell in column.take(others).unique().to_pylist()}
    return seen >= set(header)
