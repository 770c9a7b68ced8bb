"""Take columns from a second table, by key."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._encoding.arrow import joined_arrays, python_value, python_values
from crosstally._encoding.columns import encode
from crosstally._encoding.keys import as_keys, key_text
from crosstally._errors import InputError, listing, shown
from crosstally._kernels.jit import Array, Codes, Mask
from crosstally._kernels.numbering import distinct_rows
from crosstally._sources.fields import cells_to_arrow, taken
from crosstally._sources.names import matches
from crosstally._sources.parts import Batch, Notice, Part, warn_of
from crosstally._sources.sources import Source


@dataclass(frozen=True)
class Lookup:
    """The joined table, in memory."""

    name: str
    on: tuple[str, ...]
    columns: dict[str, Any]
    row_of: dict[tuple[str, ...], int]
    rows: int
    fingerprint: str  # Of its keys in order, so that runs that joined the same rows can be told.

    @classmethod
    def read(cls, source: Source, on: tuple[str, ...], wanted: Sequence[str]) -> "Lookup":
        row_of: dict[tuple[str, ...], int] = {}
        every_key: list[tuple[str, ...]] = []
        names = source.column_names([*on, *wanted])
        chunks: dict[str, list[Any]] = {
            name: [] for name in wanted if name not in on and matches(name, names)
        }
        notices: list[Notice] = []
        pieces = (piece for part in source.parts for piece in part.pieces([*on, *chunks]))
        for batch in (batch for piece in pieces for batch in piece.batches()):
            notices += batch.notices
            if not batch.rows:
                continue
            ids, keys = _keys(batch, on)
            for row, key in enumerate(map(keys.__getitem__, ids.tolist())):
                if key in row_of:
                    raise InputError(
                        f"{batch.locate(row)}: the key {listing(key)} is a duplicate in "
                        "the joined file. Remove one, or name more columns in --on."
                    )
                if all(map(str.strip, key)):
                    row_of[key] = len(every_key)
                every_key.append(key)
            for name, arrays in chunks.items():
                arrays.append(batch.columns[name])
        if not every_key:
            raise InputError(f"{source.name} has no data rows.")
        warn_of(notices)
        columns = {name: _one_array(arrays) for name, arrays in chunks.items()}
        fingerprint = hashlib.sha256(repr(every_key).encode()).hexdigest()
        return cls(source.name, on, columns, row_of, len(every_key), fingerprint)

    def rows_in_use(self, partners: Sequence[Codes]) -> Mask:
        is_used = np.zeros(self.rows, np.bool_)
        for rows in partners:
            is_used[rows] = True
        return is_used


@dataclass(frozen=True)
class Join:
    """A row with no partner has nulls for the joined columns."""

    lookup: Lookup
    scored: frozenset[str]  # For these columns it would be a guess to take one side's.
    allows_unmatched: bool
    essential: frozenset[str]  # A row that lacks one of these cannot be counted at all.

    def columns_of(self, part: Part, columns: Sequence[str]) -> tuple[list[str], list[str]]:
        """Which columns to read from this part, and which to take from the joined table."""
        own = part.names([*columns, *self.lookup.on])
        joined = [name for name in columns if name in self.lookup.columns]
        for name in joined:
            if name in self.scored and matches(name, own):
                raise InputError(
                    f"Both the log and {self.lookup.name} have a column {shown(name)}. Rename one."
                )
        joined = [name for name in joined if not matches(name, own)]
        wanted = [*(name for name in columns if name not in joined), *self.lookup.on]
        return list(dict.fromkeys(wanted)), joined

    def attach(self, batch: Batch, names: Sequence[str]) -> tuple[Batch, Codes]:
        """The batch with these columns of the joined table, and the rows of it that were used."""
        ids, keys = _keys(batch, self.lookup.on)
        partners = np.array([self.lookup.row_of.get(key, -1) for key in keys], np.int64)[ids]
        unmatched = partners < 0
        rows = pa.array(partners, mask=unmatched)
        added = {name: taken(self.lookup.columns[name], rows) for name in names}
        lacking = unmatched if names and unmatched.any() else None
        return replace(batch, columns={**batch.columns, **added}, unmatched=lacking), partners[
            ~unmatched
        ]

    def checked(self, batch: Batch, names: Sequence[str]) -> Batch:
        """Refuse the rows with no partner, or leave out those that cannot do without one."""
        if batch.unmatched is None or not batch.unmatched.any():
            return batch
        if not self.allows_unmatched:
            row, on = int(batch.unmatched.argmax()), self.lookup.on
            key = [key_text(python_value(batch.columns[name][row])) for name in on]
            raise InputError(
                f"{batch.locate(row)}, column {listing(on)}: the key {listing(key)} has no partner "
                f"in {self.lookup.name}. Leave such rows out with --invalid drop, or count them "
                "with --invalid wrong."
            )
        return (
            batch.only(~batch.unmatched, "invalid") if self.essential.intersection(names) else batch
        )


def _keys(batch: Batch, on: Sequence[str]) -> tuple[Array, list[tuple[str, ...]]]:
    """The distinct keys as text, and each row's position among them."""
    columns = [as_keys(encode(batch.columns[name]), name) for name in on]
    ids, codes = distinct_rows([column.codes for column in columns])
    texts = [c.values.take(code).to_pylist() for c, code in zip(columns, codes, strict=True)]
    return ids, list(zip(*texts, strict=True))


def _one_array(arrays: list[Any]) -> Any:
    if len({array.type for array in arrays}) > 1 or pa.types.is_nested(arrays[0].type):
        return cells_to_arrow([cell for array in arrays for cell in python_values(array)])
    return joined_arrays(arrays)
