"""Take columns from a second table, by key."""

import functools
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._encoding.arrow import joined_arrays, python_values
from crosstally._encoding.columns import encode
from crosstally._encoding.keys import as_keys
from crosstally._errors import InputError, listing, shown
from crosstally._kernels.jit import Array
from crosstally._kernels.numbering import distinct_rows
from crosstally._sources.fields import cells_to_arrow, taken
from crosstally._sources.names import matches
from crosstally._sources.parts import Batch, Notice, Part, Piece, warn_of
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


@dataclass(frozen=True)
class Join:
    """A row with no partner has nulls for the joined columns."""

    lookup: Lookup
    labels: frozenset[str]  # For these columns it would be a guess to take one side's.
    allows_unmatched: bool
    essential: frozenset[str]  # A row that lacks one of these cannot be counted at all.

    def pieces(self, part: Part, columns: Sequence[str]) -> Iterator[Piece]:
        own = part.names([*columns, *self.lookup.on])
        taken = [name for name in columns if name in self.lookup.columns]
        for name in taken:
            if name in self.labels and matches(name, own):
                raise InputError(
                    f"Both the log and {self.lookup.name} have a column {shown(name)}. Rename one."
                )
        taken = [name for name in taken if not matches(name, own)]
        wanted = dict.fromkeys([*(name for name in columns if name not in taken), *self.lookup.on])
        for piece in part.pieces(list(wanted)):
            yield piece._replace(batches=functools.partial(self._joined, piece, taken))

    def _joined(self, piece: Piece, names: Sequence[str]) -> Iterator[Batch]:
        lookup = self.lookup
        for batch in piece.batches():
            if not batch.rows:
                yield batch
                continue
            ids, keys = _keys(batch, lookup.on)
            partners = np.array([lookup.row_of.get(key, -1) for key in keys], np.int64)[ids]
            matched = partners >= 0
            if names and not (self.allows_unmatched or matched.all()):
                row = int(matched.argmin())
                raise InputError(
                    f"{batch.locate(row)}, column {listing(lookup.on)}: the key "
                    f"{listing(keys[ids[row]])} has no partner in {lookup.name}. Leave such rows "
                    "out with --invalid drop, or count them with --invalid wrong."
                )
            rows = pa.array(partners, mask=~matched)
            added = {name: taken(lookup.columns[name], rows) for name in names}
            batch = replace(batch, columns={**batch.columns, **added}, partners=partners)
            yield batch.only(matched) if self.essential.intersection(names) else batch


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
