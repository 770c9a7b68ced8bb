"""Refuse a frame whose columns are not all raters, such as one with a row for each rating."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import Column, encode
from crosstally._errors import InputError, shown
from crosstally._kernels.numbering import distinct_rows

_IS_ID_NAME = re.compile(
    r"id|item|unit|task|subject|question|(item|unit|task|subject|question|doc|document|example|"
    r"sample|rater|annotator|worker|coder|judge)[ _.]?id",
    re.IGNORECASE,
).fullmatch
_FEWEST_ROWS = 12  # With fewer, real ratings may well look like items crossed with raters.
_FIRST_ROWS = 200
_ADVICE = (
    "Each column must be one rater. For a row for each rating, use ct.raters(frame, id=..., "
    "rater=..., rating=...). If every column is a rater, pass frame.to_numpy()."
)


def check_columns_are_raters(names: Sequence[str], columns: Sequence[Column]) -> None:
    for name in filter(_IS_ID_NAME, names):
        raise InputError(f"ratings has a column {shown(name)}, which seems to hold ids. {_ADVICE}")
    if len(columns) != 3 or len(columns[0]) < _FEWEST_ROWS:
        return
    for first, second in itertools.combinations(range(3), 2):
        if _are_item_and_rater(columns[first], columns[second]):
            raise InputError(
                f"ratings has one row for each {shown(names[first])} and {shown(names[second])}, "
                f"which seem to be items and raters. {_ADVICE}"
            )


def _are_item_and_rater(first: Column, second: Column) -> bool:
    """Whether both columns repeat their values but never a pair, and are unlike ratings."""
    # Real ratings repeat a pair within a few rows, which spares reading the rest.
    if not _has_distinct_pairs([encode(x[:_FIRST_ROWS]) for x in (first, second)]):
        return False
    keys, rows = [encode(x).compact() for x in (first, second)], len(first)
    sizes = [len(key.values) for key in keys]
    if 2 * max(sizes) > rows or not _has_distinct_pairs(keys):
        return False
    if not set(keys[0].listed()) & set(keys[1].listed()):
        return True
    is_sorted = any((np.diff(key.codes.astype(np.int64)) >= 0).all() for key in keys)
    return is_sorted and 2 * rows >= sizes[0] * sizes[1]


def _has_distinct_pairs(keys: Sequence[Coded]) -> bool:
    _, (pairs, _) = distinct_rows([key.codes for key in keys])
    return len(pairs) == len(keys[0])
