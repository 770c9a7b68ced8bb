"""Arrow IPC, as a file (Feather) or as a stream."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from crosstally._sources.fields import name_of, schema_paths
from crosstally._sources.files import File
from crosstally._sources.names import find_column
from crosstally._sources.parts import Piece, no_rows
from crosstally._sources.tables import MemoryTable

FILE_MAGIC = b"ARROW1"


@dataclass(frozen=True)
class IpcFile:
    file: File

    @property
    def size(self) -> int | None:
        return self.file.size

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        with _opened(self.file.seekable(), None) as (reader, _):
            return list(map(name_of, schema_paths(reader.schema, wanted)))

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        file, rows_before = self.file.seekable(), 0
        with _opened(file, None) as (reader, _):
            below = [schema_paths([field], columns) for field in reader.schema]
        owners = [at for at, paths in enumerate(below) for _ in paths]
        names = [name_of(path) for paths in below for path in paths]
        fields = sorted({owners[find_column(name, names, file.name)] for name in columns})
        with _opened(file, fields) as (reader, source):
            for batch, share in _batches(reader, source):
                batch.validate(full=True)  # Kernels trust the offsets of Arrow text.
                for piece in MemoryTable(batch, file.name, rows_before).pieces(columns):
                    yield piece._replace(size=(self.size or 0) * share * piece.size / len(batch))
                rows_before += len(batch)
        if not rows_before:
            yield no_rows()


@contextlib.contextmanager
def _opened(file: File, fields: list[int] | None) -> Iterator[tuple[Any, Any]]:
    with file.opened() as source:
        is_file = source.read(len(FILE_MAGIC)) == FILE_MAGIC
        source.seek(0)
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        yield (pa.ipc.open_file if is_file else pa.ipc.open_stream)(source, options=options), source


def _batches(reader: Any, source: Any) -> Iterator[tuple[Any, float]]:
    """Each batch, and its share of the file."""
    if isinstance(reader, pa.ipc.RecordBatchFileReader):
        for at in range(reader.num_record_batches):
            yield reader.get_batch(at), 1 / reader.num_record_batches
        return
    before = 0
    for batch in reader:
        yield batch, (source.tell() - before) / source.size()
        before = source.tell()
