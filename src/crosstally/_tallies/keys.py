"""What tells the cells of a tally apart, and what every storage of cells can do."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._encoding.coded import Coded, concatenate
from crosstally._kernels.numbering import distinct_rows


class Keys(NamedTuple):
    """The key columns of some cells. Entry i of each column belongs to cell i."""

    groups: tuple[Coded, ...] = ()
    unit: Coded | None = None
    axes: Mapping[str, Coded] = {}  # Added by the kind, such as truth and predicted.

    @property
    def columns(self) -> list[Coded]:
        """All key columns, in the order by which cells are sorted."""
        columns = [*self.groups, *self.axes.values()]
        return columns if self.unit is None else [*columns, self.unit]

    @property
    def group(self) -> Codes:
        """Each cell's position among the groups, once they have been put in order."""
        [group] = self.groups
        return group.codes

    def with_columns(self, columns: Sequence[Coded]) -> "Keys":
        axes = dict(zip(self.axes, columns[len(self.groups) :], strict=False))
        return Keys(
            tuple(columns[: len(self.groups)]), None if self.unit is None else columns[-1], axes
        )

    def with_codes(self, codes: Sequence[Codes]) -> "Keys":
        pairs = zip(codes, self.columns, strict=True)
        return self.with_columns(
            [Coded(column_codes, column.values) for column_codes, column in pairs]
        )

    def with_group(self, positions: Codes) -> "Keys":
        return self._replace(groups=(Coded(positions),))

    def take(self, cells: Array | slice) -> "Keys":
        return self.with_columns([column[cells] for column in self.columns])

    def distinct(self, entries: int) -> tuple[Codes, "Keys", int]:
        """Each entry's cell, the cells' keys, and their number."""
        if not self.columns:
            return np.zeros(entries, np.int32), self, min(entries, 1)
        ids, codes = distinct_rows([key.codes for key in self.columns])
        return ids, self.with_codes(codes), len(codes[0])

    @classmethod
    def concatenate(cls, parts: Sequence["Keys"]) -> "Keys":
        columns = zip(*(part.columns for part in parts), strict=True)
        return parts[0].with_columns(list(map(concatenate, columns)))


class Cells(Protocol):
    """The cells that occur. No two have the same keys, and their arrays are never changed."""

    keys: Keys
    rows: Integers
    weights: Floats | None

    def __len__(self) -> int: ...

    def where(self, keep: Mask | slice) -> Self: ...

    def with_keys(self, keys: Keys) -> Self:
        """The same cells, with other codes for the same keys."""

    def regrouped(self, keys: Keys) -> Self:
        """The cells under new keys, sorted by code. Cells that then share keys are added."""

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self: ...

    def to_columns(self) -> dict[str, Array]:
        """Every array but the keys, by name, for saving."""

    @classmethod
    def from_columns(cls, keys: Keys, columns: Mapping[str, Any]) -> Self: ...


class Subject(NamedTuple):
    """What a set of cells is about: a column, or a column beside its baseline."""

    name: str
    versus: str | None = None
    part: str = ""  # A kind may keep further cells of a subject, for some of its metrics.
