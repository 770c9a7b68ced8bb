"""Tables that are already in memory."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import as_column, check_same_length, library_of
from crosstally._encoding.keys import key_text
from crosstally._kernels.pool import slices
from crosstally._logs.names import find_column
from crosstally._logs.parts import Batch, Piece, batch_rows, row_locator


@dataclass(frozen=True)
class MemoryTable:
    """A pandas, Polars or Arrow table, or a mapping of names to columns."""

    table: Any
    origin: str = "The table"
    rows_before: int = 0

    @property
    def size(self) -> int:
        if isinstance(self.table, Mapping):
            return len(next(iter(self.table.values()), ()))
        return len(self.table)

    def names(self, wanted: Sequence[str] = ()) -> Sequence[str]:
        return list(map(str, self._keys()))

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        keys, names = self._keys(), self.names()
        arrays = {
            name: as_column(self._column(keys[find_column(name, names, self.origin)]), name)
            for name in columns
        }
        for rows in slices(check_same_length(arrays), batch_rows(columns)):
            yield Piece(functools.partial(self._batches, arrays, rows), rows.stop - rows.start)

    def _keys(self) -> list[Any]:
        if isinstance(self.table, Mapping) or library_of(self.table) == "pandas":
            return list(self.table)
        is_polars = library_of(self.table) == "polars"
        return field_paths(self.table.head(0).to_arrow().schema if is_polars else self.table.schema)

    def _column(self, key: Any) -> Any:
        if isinstance(self.table, Mapping) or library_of(self.table) == "pandas":
            return self.table[key]
        return column_at(self.table, key)

    def _batches(self, arrays: Mapping[str, Any], rows: slice) -> Iterator[Batch]:
        columns = {name: as_arrow(array[rows]) for name, array in arrays.items()}
        locate = row_locator(self.origin, self.rows_before + rows.start)
        yield Batch(columns, rows.stop - rows.start, locate)


def field_paths(fields: Any, prefix: str = "") -> list[str]:
    """The names of a schema's columns, where a field of a struct is `outer.inner`."""
    paths: list[str] = []
    for field in fields:
        is_struct = pa.types.is_struct(field.type)
        paths += (
            field_paths(field.type, f"{prefix}{field.name}.")
            if is_struct
            else [prefix + field.name]
        )
    return paths


def column_at(table: Any, path: str) -> Any:
    """The column of an Arrow or Polars table at one of its `field_paths`."""
    names = table.schema.names if isinstance(table, pa.RecordBatch | pa.Table) else table.columns
    if path in names:
        return table[path]
    outer = {name: as_column(table[name], name) for name in names if path.startswith(name + ".")}
    return column_at(pa.table(outer).flatten(), path)


def cells_to_arrow(cells: Sequence[Any]) -> pa.Array:
    """Python values of any types. A mix becomes text, which reads back as the same labels."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({int}, {str}, {float}, {bool}, {int, float}):
        try:
            return pa.array(cells, pa.float64() if float in kinds else None)
        except (OverflowError, pa.ArrowInvalid):  # Integers that the type would not hold exactly.
            pass
    return pa.array(map(_cell_text, cells), pa.string())


def as_arrow(column: Any) -> Any:
    if isinstance(column, Coded):
        values = cells_to_arrow(column.values.tolist())
        codes = column.codes
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)
    if not isinstance(column, np.ndarray):
        return column
    if column.dtype.kind in "OT":
        return cells_to_arrow(column.tolist())
    return pa.array(column.astype(column.dtype.newbyteorder("="), copy=False))


def _cell_text(cell: Any) -> str | None:
    return None if type(cell).__name__ in ("NoneType", "NAType", "NaTType") else key_text(cell)
