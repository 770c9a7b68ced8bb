"""Paths, globs and folders to parts, each read as its extension says."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from crosstally._errors import InputError, InputWarning, listing, shown, warn
from crosstally._sources.documents import EvalArchive
from crosstally._sources.files import File, Rejoined, reading
from crosstally._sources.finding import LocalStore, find_files
from crosstally._sources.ipc import FILE_MAGIC, IpcFile
from crosstally._sources.object_store import SCHEME, open_store
from crosstally._sources.parquet import ParquetFile
from crosstally._sources.partitions import with_folder_keys, with_path_keys, with_wildcards
from crosstally._sources.parts import Part
from crosstally._sources.text.dialect import Dialect
from crosstally._sources.text.files import TextFile
from crosstally._sources.workbooks import sheet_of

STANDARD_INPUT = "Standard input"

_COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd"}
_FORMATS = {
    **dict.fromkeys(["csv", "tsv", "tab", "psv"], "delimited"),
    **dict.fromkeys(["jsonl", "ndjson", "jsonlines"], "json lines"),
    "json": "json",
    "eval": "archive",
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["arrow", "arrows", "feather", "ipc"], "ipc"),
}
_PARQUET_CODECS = ("snappy", "br", "brotli", "lz4")
_IS_JSON_LINES: dict[str | None, bool] = {"delimited": False, "json lines": True}
_WORKBOOKS = ("xlsx", "xlsm")
_SHOWN_TAIL = 70
_PARQUET_MAGIC = b"PAR1"
_UNREADABLE = ("xls", "xlsb", "ods", "zip", "bz2", "xz", "tar")
# A pipe has no extension, so its first bytes stand in for one.
_MAGIC = {
    b"\x1f\x8b": "gz",
    b"\x28\xb5\x2f\xfd": "zst",
    _PARQUET_MAGIC: "parquet",
    FILE_MAGIC: "arrow",
    b"PK\x03\x04": "xlsx",
    b"\xff\xff\xff\xff": "arrows",
}


class Origin(NamedTuple):
    log: int  # The position of the path that was given.
    file: str


def is_pipe(path: str) -> bool:
    return path == "-" or (
        os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    )


def parts_at(
    paths: Sequence[str], dialect: Dialect
) -> tuple[list[Part], list[Origin], frozenset[str]]:
    """The parts, where each came from, and the real paths of their files."""
    parts, origins, seen = [], [], set()
    for number, path in enumerate(paths):
        if is_pipe(path):
            parts.append(_piped_part(path, dialect))
            origins.append(Origin(number, path))
            continue
        pattern = os.path.expanduser(path)
        for file in _files(pattern if os.path.exists(pattern) else with_wildcards(pattern)):
            if file.path in seen and file.name != path:
                continue  # Globs that overlap mean each file once.
            if file.path in seen:
                warn(f"{path} is listed more than once, and is counted each time.", InputWarning)
            seen.add(file.path)
            part = with_folder_keys(_part(file, file.name, dialect), file.name)
            parts.append(with_path_keys(part, pattern, file.name))
            origins.append(Origin(number, file.name))
    return parts, origins, frozenset(seen)


def _files(path: str) -> list[File]:
    store, inner = open_store(path) if path.startswith(SCHEME) else (LocalStore(), path)
    logs: list[File] = []
    hidden: list[File] = []
    others: list[File] = []
    for file, is_hidden, is_named in find_files(store, inner) if path else ():
        is_log = is_named or _extensions(file.name)[0] in _FORMATS
        if os.path.basename(file.name).startswith("~$") and file.name != path:
            continue  # Excel's lock on a workbook that is open.
        if not is_hidden:
            (logs if is_log else others).append(file)
        elif _extensions(file.name)[0] in (*_FORMATS, _extensions(path)[0]):
            hidden.append(file)
    if not logs:  # Beside other logs, a workbook is more likely a copy or a summary of them.
        logs = [file for file in others if _extensions(file.name)[0] in _WORKBOOKS]
        others = [file for file in others if file not in logs]
    reasons = {"a name in their paths starts with _ or a dot": hidden}
    reasons["their extensions name no log format"] = others
    remarks = [
        f"Not read, since {reason}: {listing(_tail(file.name) for file in files)}."
        for reason, files in reasons.items()
        if files
    ]
    if not logs:
        cause = f"No file or folder matches {shown(path)}."
        if others or (path and store.is_folder(inner)):
            cause = f"{path} holds no CSV, JSON Lines, Parquet, Arrow or Excel file."
        raise InputError(" ".join([cause, *remarks]))
    for remark in remarks:
        warn(remark, InputWarning)
    return logs


def _tail(name: str) -> str:
    return name if len(name) <= _SHOWN_TAIL else f"...{name[-_SHOWN_TAIL:]}"


def _extensions(name: str) -> tuple[str, str | None]:
    """The format's extension, and the compression."""
    stem, _, last = name.lower().rpartition(".")
    if stem.endswith(".parquet") and last in _PARQUET_CODECS:
        return "parquet", None
    return (stem.rpartition(".")[2], _COMPRESSIONS[last]) if last in _COMPRESSIONS else (last, None)


def _part(file: File, name: str, dialect: Dialect) -> Part:
    extension, compression = _extensions(name)
    if extension in _UNREADABLE:
        raise InputError(f"{file.name}: .{extension} files are not read. Save or unpack it as CSV.")
    if extension in _WORKBOOKS:
        return sheet_of(replace(file, compression=compression), dialect)
    kind = _FORMATS.get(extension)
    if kind == "parquet" and compression:
        with reading(file.name), file.open_random() as raw:
            if raw.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC:
                compression = None  # The extension names the codec of its pages.
    file = replace(file, compression=compression, encoding=dialect.encoding)
    if kind in ("parquet", "ipc"):
        file = file.seekable() if file.pipe else file
        return ParquetFile(file) if kind == "parquet" else IpcFile(file)
    if kind == "archive":
        return EvalArchive(file)
    return TextFile(file, _IS_JSON_LINES.get(kind), dialect)


def _piped_part(path: str, dialect: Dialect) -> Part:
    name = STANDARD_INPUT if path == "-" else path
    with reading(name):
        stream: Any = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        head = stream.read(8)
    extension = next((ending for magic, ending in _MAGIC.items() if head.startswith(magic)), "")
    pipe = pa.PythonFile(Rejoined(head, stream), mode="r")
    return _part(File(name, None, pipe=pipe), f".{extension}", dialect)
