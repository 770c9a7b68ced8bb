"""One of several parts, which may lack a column that the others have.

A harness writes no score for a sample that failed, so a shard of such samples has no such column.
"""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from crosstally._errors import InputError, listing, shown
from crosstally._sources.names import MissingColumn, folded, matches
from crosstally._sources.parts import Batch, Part, PartWrapper, Piece, shares_of

# Each of a worker's tasks carries these, so a log of many files cannot send them all.
_MOST_SENT = 32


def as_shards(parts: list[Part], allows_missing: bool) -> list[Part]:
    """Wrap the parts of a log that has several, so that each knows of the others."""
    if len(parts) < 2:
        return parts
    # A pipe has no size, and cannot be looked into while it is being read.
    sized = (part for part in parts if part.size)
    siblings = _Siblings(sorted(sized, key=lambda part: -(part.size or 0)))
    return [Shard(part, siblings, allows_missing) for part in parts]


@dataclass
class _Siblings:
    parts: list[Part]  # The largest first, since failed samples take little room.
    _names: dict[str, Sequence[str]] = field(default_factory=dict)

    def names_beside(self, column: str, wanted: Sequence[str]) -> Sequence[str]:
        """The column names of a part that has this column, if any has."""
        for part in self.parts:
            if column in self._names:
                break
            with contextlib.suppress(InputError):  # A damaged part is reported when it is read.
                if matches(column, names := part.names(wanted)):
                    self._names[column] = names
        return self._names.get(column, ())


@dataclass(frozen=True)
class Shard(PartWrapper):
    """A part that gives nulls for a column which only other parts of its log have."""

    siblings: _Siblings
    allows_missing: bool  # Whether --invalid says what to do with missing cells.

    def shares(self) -> Sequence[Part]:
        largest = _Siblings(self.siblings.parts[:_MOST_SENT])
        return [Shard(share, largest, self.allows_missing) for share in shares_of(self.part)]

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        try:
            yield from self.part.pieces(columns)  # A reader checks its columns before any row.
            return
        except MissingColumn as error:
            absent, names = error, self.part.names(columns)
            if not _are_alike(names, self.siblings.names_beside(error.column, columns)):
                raise
        # With no other column wanted, one is still read, to count the rows.
        for piece in self.pieces([name for name in columns if name != absent.column] or names[:1]):
            yield piece._replace(batches=functools.partial(self._with_nulls, piece, absent, names))

    def _with_nulls(
        self, piece: Piece, absent: MissingColumn, names: Sequence[str]
    ) -> Iterator[Batch]:
        for batch in piece.batches():
            if batch.rows and not self.allows_missing:
                raise InputError(
                    f"{absent.origin} has no column {shown(absent.column)}, although other parts "
                    f"of the log have it. It has: {listing(names, most=20)}. If the cells are "
                    "missing, as when every sample failed, choose --invalid drop or wrong."
                )
            nulls = pa.nulls(batch.rows, pa.string())
            yield replace(batch, columns={**batch.columns, absent.column: nulls})


def _are_alike(names: Sequence[str], sibling_names: Sequence[str]) -> bool:
    """Whether a file belongs to the log: it shares a column with it, or has an error column."""
    known = set(map(folded, sibling_names))
    return bool(known) and any(name in known or "error" in name for name in map(folded, names))
