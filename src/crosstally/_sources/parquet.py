"""Parquet, in spans of consecutive row groups."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from crosstally._encoding.arrow import plain_array
from crosstally._sources.fields import Path, arrow_at, name_of, schema_paths
from crosstally._sources.files import File
from crosstally._sources.names import find_column
from crosstally._sources.parts import Batch, Piece, batch_rows, no_rows, row_locator

_PIECE_ROWS = 1 << 19
_PIECES_PER_SHARE = 16
_BUFFER_BYTES = 1 << 18


@dataclass(frozen=True)
class ParquetFile:
    file: File
    row_groups: range | None = None  # Spans that start in these, if not all.

    @property
    def size(self) -> int | None:
        return self.file.size

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        return list(map(name_of, schema_paths(_footer(self.file.seekable())[1], wanted)))

    def shares(self) -> Sequence["ParquetFile"]:
        if self.file.compression:
            return [self]
        metadata = _footer(self.file)[0]
        starts = [groups[0] for groups, _, _ in _spans(metadata)][::_PIECES_PER_SHARE] or [0]
        ends = [*starts[1:], metadata.num_row_groups]
        return [ParquetFile(self.file, range(*bounds)) for bounds in zip(starts, ends, strict=True)]

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        file = self.file.seekable()
        metadata, schema = _footer(file)
        if not metadata.num_rows:
            yield no_rows()
            return
        known = schema_paths(schema, columns)
        names = list(map(name_of, known))
        paths = {name: known[find_column(name, names, self.file.name)] for name in columns}
        for groups, rows_before, rows in _spans(metadata):
            if self.row_groups is not None and groups[0] not in self.row_groups:
                continue
            batches = functools.partial(
                _batches, file, metadata, schema, paths, groups, rows_before
            )
            yield Piece(batches, (self.size or 0) * rows / metadata.num_rows)


def _footer(file: File) -> tuple[Any, Any]:
    with file.opened() as source:
        reader = pq.ParquetFile(source)
        return reader.metadata, reader.schema_arrow


def _batches(
    file: File,
    metadata: Any,
    schema: Any,
    paths: Mapping[str, Path],
    groups: range,
    rows_before: int,
) -> Iterator[Batch]:
    # A list is read whole, and its entries are taken from it afterwards.
    stored = {
        name: name_of(tuple(itertools.takewhile(lambda step: isinstance(step, str), path)))
        for name, path in paths.items()
    }
    wanted = list(dict.fromkeys(stored.values()))
    chunks = [_chunks(metadata.row_group(group), wanted) for group in groups]
    # Text that is stored as small codes is read as those codes. That would lose a declared order.
    coded = [
        field.name
        for field in schema
        if (chunk := chunks[0].get(field.name)) is not None
        and chunk.total_uncompressed_size < 4 * chunk.num_values
        and not pa.types.is_dictionary(field.type)
        and not isinstance(field.type, pa.BaseExtensionType)
    ]
    unordered = {name for name, path in stored.items() if not _keeps_order(metadata, chunks, path)}
    with file.opened() as source:
        reader = pq.ParquetFile(
            source,
            metadata=metadata,
            read_dictionary=coded,
            pre_buffer=False,
            buffer_size=_BUFFER_BYTES,
            page_checksum_verification=True,
        )
        for batch in reader.iter_batches(batch_rows(wanted), groups, wanted, use_threads=False):
            columns = {}
            for name, path in paths.items():
                cells = plain_array(arrow_at(batch[path[0]], batch.schema.field(path[0]), path[1:]))
                if name in unordered and getattr(cells.type, "ordered", False):
                    cells = pa.DictionaryArray.from_arrays(cells.indices, cells.dictionary)
                columns[name] = cells
            yield Batch(columns, batch.num_rows, row_locator(file.name, rows_before))
            rows_before += batch.num_rows


def _spans(metadata: Any) -> Iterator[tuple[range, int, int]]:
    """Yield spans of row groups, each with the number of rows before it and in it."""
    first = rows_before = rows = 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        if rows >= _PIECE_ROWS or (rows and group == metadata.num_row_groups - 1):
            yield range(first, group + 1), rows_before, rows
            first, rows_before, rows = group + 1, rows_before + rows, 0


def _chunks(row_group: Any, wanted: Sequence[str]) -> dict[str, Any]:
    chunks = map(row_group.column, range(row_group.num_columns))
    return {chunk.path_in_schema: chunk for chunk in chunks if chunk.path_in_schema in wanted}


def _keeps_order(metadata: Any, chunks: Sequence[Mapping[str, Any]], path: str) -> bool:
    """Only a dictionary page holds the order of categories, and only these writers put it there.

    Otherwise pyarrow makes one up, in order of first appearance, and still calls it ordered.
    """
    is_trusted = (metadata.created_by or "").startswith(("parquet-cpp", "Polars"))
    return is_trusted and all(
        path in by_path and by_path[path].has_dictionary_page for by_path in chunks
    )
