"""Cells that hold the means and cross products of a few values a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crosstally._arrays import Array, Floats, Integers, Mask
from crosstally._errors import InputError
from crosstally._kernels import moments
from crosstally._kernels.counting import count_by
from crosstally._kernels.numbering import Numbering
from crosstally._tallies.keys import Keys

_MANY_CELLS = 1 << 12


@dataclass(slots=True)
class Moments:
    """`Cells` of the weighted means and centred cross products of several values.

    Sums are measured from anchors near the values, so that values far from zero keep their digits.
    A cell with no rows records that its keys occurred on invalid rows.

    Where each cell is one row, the arrays that are constant are broadcast, and take no memory.
    """

    keys: Keys
    rows: Integers
    weights: Floats | None
    anchors: Floats  # A column for each value.
    sums: Floats  # Of the values less their anchors.
    products: Floats  # Around the means, with a column for each ordered pair of values.

    @classmethod
    def from_rows(cls, keys: Keys, values: Sequence[Floats], weights: Floats | None) -> "Moments":
        """Add up rows by their keys. A row whose first value is NaN is left out."""
        if weights is None and _are_distinct(keys):
            # Each row is a cell, as when the keys are a run's questions.
            is_valid, stacked = ~np.isnan(values[0]), np.stack(values, axis=1)
            cells, width = stacked.shape
            zeros = [np.broadcast_to(0.0, (cells, columns)) for columns in (width, width**2)]
            if is_valid.all():
                return cls(keys, np.broadcast_to(np.int64(1), cells), None, stacked, *zeros)
            return cls(keys, is_valid.astype(np.int64), None, np.nan_to_num(stacked), *zeros)
        ids, keys, cells = keys.distinct(len(values[0]))
        rows, (totals, *sums) = np.zeros(cells, np.int64), _zeros(cells, len(values))
        columns = tuple(np.require(column, np.float64, ["C", "W"]) for column in values)
        moments.add_rows(ids, columns, weights, rows, totals, *sums)
        return cls(keys, rows, None if weights is None else totals, *sums)._checked()

    @classmethod
    def merge(cls, parts: Sequence["Moments"]) -> "Moments":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        tables = [part.to_columns() for part in parts]
        columns = {name: _concatenate([table[name] for table in tables]) for name in tables[0]}
        joined = cls._unchecked(Keys.concatenate([part.keys for part in parts]), columns)
        return joined if _are_distinct(joined.keys) else joined.regrouped(joined.keys)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def totals(self) -> Floats:
        """Each cell's weight, or its number of rows if there are no weights."""
        return self.rows.astype(np.float64) if self.weights is None else self.weights

    @property
    def offsets(self) -> Floats:
        """The means, less the anchors."""
        totals = self.totals[:, None]
        offsets: Floats = self.sums / np.where(totals, totals, np.nan)
        return offsets

    @property
    def means(self) -> Floats:
        # Dividing last gives the nearest float to the mean of whole numbers.
        totals = self.totals[:, None]
        means: Floats = (self.anchors * totals + self.sums) / np.where(totals, totals, np.nan)
        return np.where(self.sums == 0, self.anchors + self.offsets, means)

    def squares_along(self, slopes: Floats) -> Floats:
        """For each cell, Σ (s · (values − means))² = sᵀ × products × s, where s is its `slopes`."""
        products = self.products.reshape(len(self), slopes.shape[1], slopes.shape[1])
        squares: Floats = np.einsum("ci,cij,cj->c", slopes, products, slopes)
        return np.maximum(squares, 0)

    def where(self, keep: Mask | slice) -> "Moments":
        if not isinstance(keep, slice) and keep.all():
            return self
        kept = {name: column[keep] for name, column in self.to_columns().items()}
        return self._unchecked(self.keys.take(keep), kept)

    def with_keys(self, keys: Keys) -> "Moments":
        return replace(self, keys=keys)

    def regrouped(self, keys: Keys) -> "Moments":
        """Add up the cells that have the same `keys`."""
        ids, keys, cells = keys.distinct(len(self))
        totals, *sums = _zeros(cells, self.anchors.shape[1])
        rows = np.ascontiguousarray(self.rows)
        part_sums, products = map(np.ascontiguousarray, (self.sums, self.products))
        moments.add_cells(ids, (self.totals, self.anchors, part_sums, products), totals, *sums)
        weights = None if self.weights is None else totals
        return Moments(keys, count_by(ids, cells, rows), weights, *sums)._checked()

    def to_columns(self) -> dict[str, Array]:
        columns: dict[str, Array] = {"rows": self.rows, "anchor": self.anchors, "sum": self.sums}
        weights = {} if self.weights is None else {"weight": self.weights}
        return columns | weights | {"products": self.products}

    @classmethod
    def from_columns(cls, keys: Keys, columns: Mapping[str, Any]) -> "Moments":
        return cls._unchecked(keys, columns).regrouped(keys)

    @classmethod
    def _unchecked(cls, keys: Keys, columns: Mapping[str, Any]) -> "Moments":
        sums = columns["anchor"], columns["sum"], columns["products"]
        return cls(keys, columns["rows"], columns.get("weight"), *sums)

    def _checked(self) -> "Moments":
        if not (np.isfinite(self.products).all() and np.isfinite(self.totals).all()):
            raise InputError(
                "The values or weights are too large to add up in float64. Scale them."
            )
        return self


def _are_distinct(keys: Keys) -> bool:
    """Whether no keys repeat. False for a few cells, where the check would save nothing."""
    columns = [key.codes for key in keys.columns]
    if not columns or len(columns[0]) < _MANY_CELLS:
        return False
    numbering = Numbering(columns)
    return numbering.size >= len(columns[0]) and numbering.count() == len(columns[0])


def _concatenate(arrays: Sequence[Array]) -> Array:
    """Arrays that broadcast the same entry stay broadcast."""
    entry = arrays[0][0]
    if all(array.strides[0] == 0 and (array[0] == entry).all() for array in arrays):
        return np.broadcast_to(entry, (sum(map(len, arrays)), *entry.shape))
    return np.concatenate(arrays)


def _zeros(cells: int, width: int) -> list[Floats]:
    """Empty totals, anchors, sums and products, for `width` values."""
    return [np.zeros(shape) for shape in (cells, (cells, width), (cells, width), (cells, width**2))]
