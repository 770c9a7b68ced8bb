"""Whatever a user gives as a log, to parts."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from crosstally._encoding.columns import library_of
from crosstally._errors import InputError
from crosstally._logs.delimited import DelimitedFile
from crosstally._logs.files import File
from crosstally._logs.parquet import ParquetFile
from crosstally._logs.parts import Part
from crosstally._logs.tables import MemoryTable


@dataclass(frozen=True)
class Source:
    name: str
    parts: Iterable[Part]


def open_source(source: Any) -> Source:
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, list | tuple):
        paths = [os.fspath(path) for path in source]
        return Source(", ".join(paths), [_file_part(path) for path in paths])
    if isinstance(source, Mapping) or library_of(source) in ("pandas", "polars", "pyarrow"):
        return Source("The table", [MemoryTable(source)])
    raise InputError(f"A {type(source).__name__} is not a path or a table.")


def _file_part(path: str) -> Part:
    if not os.path.isfile(path):
        raise InputError(f"There is no file {path}.")
    file = File(path, os.path.getsize(path))
    return ParquetFile(file) if path.lower().endswith(".parquet") else DelimitedFile(file)
