"""Parquet, in runs of row groups."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow.parquet as pq

from crosstally._logs.files import File, reading
from crosstally._logs.names import find_column
from crosstally._logs.parts import Batch, Piece, batch_rows, row_locator
from crosstally._logs.tables import column_at, field_paths

_PIECE_ROWS = 1 << 19
_PIECES_PER_SHARE = 16
_BUFFER_BYTES = 1 << 18


@dataclass(frozen=True)
class ParquetFile:
    file: File
    row_groups: range | None = None  # Runs that start in these, if not all.

    @property
    def size(self) -> int | None:
        return self.file.size

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        return field_paths(_footer(self.file.seekable())[1])

    def shares(self) -> Sequence["ParquetFile"]:
        if self.file.compression:
            return [self]
        metadata = _footer(self.file)[0]
        starts = [groups[0] for groups, _, _ in _runs(metadata)][::_PIECES_PER_SHARE] or [0]
        ends = [*starts[1:], metadata.num_row_groups]
        return [ParquetFile(self.file, range(*run)) for run in zip(starts, ends, strict=True)]

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        file = self.file.seekable()
        metadata, schema = _footer(file)
        names = field_paths(schema)
        paths = {name: names[find_column(name, names, self.file.name)] for name in columns}
        for groups, rows_before, rows in _runs(metadata):
            if self.row_groups is not None and groups[0] not in self.row_groups:
                continue
            batches = functools.partial(_batches, file, metadata, paths, groups, rows_before)
            yield Piece(batches, (self.size or 0) * rows / metadata.num_rows)


def _footer(file: File) -> tuple[Any, Any]:
    with reading(file.name), file.open_random() as source:
        reader = pq.ParquetFile(source)
        return reader.metadata, reader.schema_arrow


def _batches(
    file: File, metadata: Any, paths: Mapping[str, str], groups: range, rows_before: int
) -> Iterator[Batch]:
    wanted = list(dict.fromkeys(paths.values()))
    widths = _bytes_per_value(metadata.row_group(groups[0]), wanted)
    # Text that is stored as small codes is read as those codes.
    coded = [path for path, width in widths.items() if width < 4 and "." not in path]
    with reading(file.name), file.open_random() as source:
        reader = pq.ParquetFile(
            source,
            metadata=metadata,
            read_dictionary=coded,
            pre_buffer=False,
            buffer_size=_BUFFER_BYTES,
            page_checksum_verification=True,
        )
        for batch in reader.iter_batches(batch_rows(wanted), groups, wanted, use_threads=False):
            columns = {name: column_at(batch, path) for name, path in paths.items()}
            yield Batch(columns, batch.num_rows, row_locator(file.name, rows_before))
            rows_before += batch.num_rows


def _runs(metadata: Any) -> Iterator[tuple[range, int, int]]:
    """Runs of row groups, each with the number of rows before it and in it."""
    first = rows_before = rows = 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        if rows >= _PIECE_ROWS or (rows and group == metadata.num_row_groups - 1):
            yield range(first, group + 1), rows_before, rows
            first, rows_before, rows = group + 1, rows_before + rows, 0


def _bytes_per_value(row_group: Any, wanted: Sequence[str]) -> dict[str, float]:
    chunks = map(row_group.column, range(row_group.num_columns))
    return {
        chunk.path_in_schema: chunk.total_uncompressed_size / max(chunk.num_values, 1)
        for chunk in chunks
        if chunk.path_in_schema in wanted
    }
