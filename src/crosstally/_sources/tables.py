"""Tables that are already in memory."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._encoding.arrow import plain_array
from crosstally._encoding.coded import Coded, object_array
from crosstally._encoding.columns import as_column, check_same_length, library_of
from crosstally._kernels.pool import slices
from crosstally._sources import fields
from crosstally._sources.fields import Path, cells_to_arrow, name_of
from crosstally._sources.names import find_column, folded, matches
from crosstally._sources.parts import Batch, Piece, batch_rows, row_locator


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
        return list(map(name_of, self._paths(wanted)))

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        paths = self._paths(columns)
        names = list(map(name_of, paths))
        arrays = {
            name: self._column(paths[find_column(name, names, self.origin)]) for name in columns
        }
        for rows in slices(check_same_length(arrays), batch_rows(columns)):
            yield Piece(functools.partial(self._batches, arrays, rows), rows.stop - rows.start)

    def _paths(self, wanted: Sequence[str]) -> list[Path]:
        if library_of(self.table) == "pyarrow":
            return fields.schema_paths(self.table.schema, wanted)
        is_polars = library_of(self.table) == "polars"
        keys = list(self.table.columns if is_polars else self.table)
        absent = [folded(name) for name in wanted if not matches(name, list(map(str, keys)))]
        paths: list[Path] = []
        for key in keys:
            is_nested = is_polars and self.table.schema[key].is_nested()
            if is_nested or any(name.startswith(folded(str(key)) + ".") for name in absent):
                paths += self._paths_below(key, wanted)
            else:
                paths.append((key,))
        return paths

    def _paths_below(self, key: Any, wanted: Sequence[str]) -> list[Path]:
        column = as_column(self.table[key], str(key))
        if isinstance(column, np.ndarray):
            return fields.record_paths(({key: cell} for cell in column), wanted)
        if isinstance(column, Coded):
            return [(key,)]
        return fields.schema_paths([pa.field(str(key), column.type)], wanted)

    def _column(self, path: Path) -> Any:
        key, steps = path[0], path[1:]
        column = as_column(self.table[key], str(key))
        if isinstance(column, np.ndarray | Coded):
            return object_array(fields.cells_at(column.tolist(), steps)) if steps else column
        is_arrow = library_of(self.table) == "pyarrow"
        field = self.table.schema.field(key) if is_arrow else pa.field("", column.type)
        return fields.arrow_at(column, field, steps)

    def _batches(self, arrays: Mapping[str, Any], rows: slice) -> Iterator[Batch]:
        columns = {name: as_arrow(array[rows]) for name, array in arrays.items()}
        locate = row_locator(self.origin, self.rows_before + rows.start)
        yield Batch(columns, rows.stop - rows.start, locate)


@dataclass(frozen=True)
class Records:
    """A list with a dict for each row."""

    records: Sequence[Mapping[str, Any]]
    origin: str = "The table"

    @property
    def size(self) -> int:
        return len(self.records)

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        return list(map(name_of, fields.record_paths(self.records, wanted)))

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        paths = fields.record_paths(self.records, columns)
        names = list(map(name_of, paths))
        path_of = {name: paths[find_column(name, names, self.origin)] for name in columns}
        table = {name: fields.cells_at(self.records, path) for name, path in path_of.items()}
        return MemoryTable(table, self.origin).pieces(columns)


def as_arrow(column: Any) -> Any:
    if isinstance(column, Coded):
        values = cells_to_arrow(column.values.tolist())
        codes = column.codes
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)
    if not isinstance(column, np.ndarray):
        return plain_array(column)
    if column.dtype.kind not in "OT":
        try:
            return pa.array(column.astype(column.dtype.newbyteorder("="), copy=False))
        except (pa.ArrowException, UnicodeError):  # Arrow has no type for months, for one.
            if column.dtype.kind in "mM":
                return pa.array(column.astype(str), mask=np.isnat(column))
    return cells_to_arrow(column.tolist())
