"""Whatever a user gives as a log, to parts."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from crosstally._encoding.columns import library_of
from crosstally._errors import InputError, listing
from crosstally._sources.files import reading
from crosstally._sources.names import matches
from crosstally._sources.parts import Part
from crosstally._sources.paths import STANDARD_INPUT, Origin, is_pipe, parts_at
from crosstally._sources.shards import as_shards
from crosstally._sources.tables import MemoryTable, Records
from crosstally._sources.text.dialect import Dialect
from crosstally._sources.thousands import without_thousands_points


@dataclass
class Source:
    name: str
    parts: Iterable[Part]  # A list, unless the source is a stream of tables.
    frame: Any = None  # A Dask DataFrame, of which `parts` has only the column names.
    files: frozenset[str] = frozenset()  # Real paths.
    origins: Sequence[Origin] = ()  # Of each part, if the source is paths.
    paths: Sequence[str] = ()
    thousands: str | None = None  # For the partitions of `frame`.

    @property
    def size(self) -> int | None:
        if not isinstance(self.parts, list) or any(part.size is None for part in self.parts):
            return None
        return sum(part.size for part in self.parts)

    def column_names(self, wanted: Sequence[str]) -> list[str]:
        """The names of the columns that any part has. For a stream, those of its first table."""
        parts = self.parts
        if not isinstance(parts, list):
            rest = iter(parts)
            parts = list(itertools.islice(rest, 1))
            self.parts = itertools.chain(parts, rest)
        names: list[str] = []
        for part_names in dict.fromkeys(tuple(part.names(wanted)) for part in parts):
            names += [name for name in part_names if not matches(name, names)]
        return names


def open_source(source: Any, dialect: Dialect, reread_because: str | None = None) -> Source:
    """With `reread_because`, a stream that can be read only once is refused for that reason."""
    allows_missing = dialect.invalid != "error"
    if not any(map(_is_path, source if isinstance(source, list | tuple) else [source])):
        dialect.refuse_unused("the table", has_sheets=False, has_lines=False)
    if library_of(source) == "dask" and hasattr(source, "columns"):
        return Source("The table", [MemoryTable(source._meta)], source, thousands=dialect.thousands)
    if _is_path(source) or _is_table(source):
        source = [source]
    if isinstance(source, list | tuple) and all(map(_is_path, source)):
        if not (paths := list(map(os.fspath, source))):
            raise InputError("The list of logs is empty.")
        if not (reread_because and any(map(is_pipe, paths))):
            parts, origins, files = parts_at(paths, dialect)
            name = STANDARD_INPUT if paths == ["-"] else listing(paths, 3)
            parts = as_shards(parts, allows_missing)
            return Source(name, parts, files=files, origins=origins, paths=paths)
    elif isinstance(source, list | tuple):
        if any(map(_is_record, source)) and all(isinstance(row, Mapping) for row in source):
            return Source(
                "The table", [without_thousands_points(Records(source), dialect.thousands)]
            )
        parts = list(_tables(source, "The table", dialect))
        return Source("The table", as_shards(parts, allows_missing))
    elif not reread_because:
        return Source("The stream", _tables(_as_stream(source), "The stream", dialect))
    raise InputError(
        f"{reread_because}, but a pipe or a stream can be read only once. Save it to a file, or "
        "read it into a table."
    )


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_table(source: Any) -> bool:
    is_frame = library_of(source) in ("pandas", "polars", "pyarrow")
    return isinstance(source, Mapping) or (is_frame and len(getattr(source, "shape", ())) == 2)


def _is_record(source: Any) -> bool:
    """A dict of columns has a sequence under every key, and one row seldom has."""
    return isinstance(source, Mapping) and any(
        isinstance(value, str | Mapping) or not isinstance(value, Iterable)
        for value in source.values()
    )


def _as_stream(source: Any) -> Iterable[Any]:
    if hasattr(source, "to_arrow_reader"):  # A DuckDB query or cursor.
        return source.to_arrow_reader()  # type: ignore[no-any-return]
    if hasattr(source, "__arrow_c_stream__"):
        with reading("The stream"):
            return pa.RecordBatchReader.from_stream(source)  # type: ignore[no-any-return]
    if library_of(source) == "polars" or not isinstance(source, Iterable):
        raise InputError(
            f"A {type(source).__name__} is not a path, a table, an Arrow stream or an iterable of "
            "tables. A lazy frame must be collected first."
        )
    return source


def _tables(tables: Iterable[Any], origin: str, dialect: Dialect) -> Iterator[Part]:
    rows_before = 0
    with reading(origin):
        for table in tables:
            if not _is_table(table) or _is_record(table):
                raise InputError(
                    f"{origin} holds a {type(table).__name__} where a table should be. Rows "
                    "that are dicts must come as a list."
                )
            part = MemoryTable(table, origin, rows_before)
            rows_before += part.size
            yield without_thousands_points(part, dialect.thousands)
