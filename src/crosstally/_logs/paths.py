"""Paths, globs and folders to parts, each read as its extension says."""

import codecs
import glob
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from crosstally._errors import InputError, listing, shown, warn
from crosstally._logs.files import File, Rejoined, reading
from crosstally._logs.ipc import FILE_MAGIC, IpcFile
from crosstally._logs.object_store import SCHEME, stored_matches
from crosstally._logs.parquet import ParquetFile
from crosstally._logs.partitions import with_folder_keys
from crosstally._logs.parts import Part
from crosstally._logs.text_files import TextFile

STANDARD_INPUT = "Standard input"

_COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd"}
_FORMATS = {
    **dict.fromkeys(["csv", "tsv", "tab", "psv"], "delimited"),
    **dict.fromkeys(["jsonl", "ndjson", "jsonlines", "json"], "json"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["arrow", "arrows", "feather", "ipc"], "ipc"),
}
_UNREADABLE = ("xlsx", "xls", "ods", "zip", "bz2", "xz", "tar")
# A pipe has no extension, so its first bytes stand in for one.
_MAGIC = {
    b"\x1f\x8b": "gz",
    b"\x28\xb5\x2f\xfd": "zst",
    b"PAR1": "parquet",
    FILE_MAGIC: "arrow",
    b"\xff\xff\xff\xff": "arrows",
}


def is_pipe(path: str) -> bool:
    return path == "-" or (
        os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    )


def parts_at(paths: Sequence[str], encoding: str | None) -> tuple[list[Part], frozenset[str]]:
    """The parts, and the real paths of their files."""
    _check_encoding(encoding)
    parts, seen = [], set()
    for path in paths:
        if is_pipe(path):
            parts.append(_piped_part(path, encoding))
            continue
        for file in _files(os.path.expanduser(path)):
            if file.path in seen and file.name != path:
                continue  # Globs that overlap mean each file once.
            if file.path in seen:
                warn(f"{path} is listed more than once, and is counted each time.", UserWarning)
            seen.add(file.path)
            part = _part(replace(file, encoding=encoding), file.name)
            parts.append(with_folder_keys(part, file.name))
    return parts, frozenset(seen)


def _files(path: str) -> Iterator[File]:
    found = stored_matches(path) if path.startswith(SCHEME) else _local_matches(path)
    found = [
        (name, x) for name, x in found if name == path or not _is_hidden(os.path.basename(name))
    ]
    if not found:
        raise InputError(f"No file or folder matches {shown(path)}.")
    for name, match in found:
        yield from [match] if isinstance(match, File) else _logs_among(match, name)


def _local_matches(path: str) -> list[tuple[str, list[File] | File]]:
    def file(name: str) -> File:
        return File(name, os.path.getsize(name), os.path.realpath(name))

    names = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
    with reading(path):
        return [(x, list(map(file, _walk(x))) if os.path.isdir(x) else file(x)) for x in names]


def _walk(folder: str) -> Iterator[str]:
    for name in sorted(os.listdir(folder)):
        if not _is_hidden(name):
            path = os.path.join(folder, name)
            yield from _walk(path) if os.path.isdir(path) else [path]


def _is_hidden(name: str) -> bool:
    """Writers keep markers such as _SUCCESS beside their data."""
    return name.startswith((".", "_")) and "=" not in name


def _logs_among(files: list[File], folder: str) -> list[File]:
    files = [x for x in files if not any(map(_is_hidden, x.name[len(folder) :].split("/")))]
    logs = [file for file in files if _extensions(file.name)[0] in _FORMATS]
    if not logs:
        raise InputError(f"The folder {folder} holds no CSV, JSON Lines, Parquet or Arrow file.")
    if others := [
        os.path.basename(x.name) for x in files if _extensions(x.name)[0] not in _FORMATS
    ]:
        warn(
            f"Not read, since their extensions name no log format: {listing(others)}.", UserWarning
        )
    return logs


def _extensions(name: str) -> tuple[str, str | None]:
    """The format's extension, and the compression."""
    stem, _, last = name.lower().rpartition(".")
    return (stem.rpartition(".")[2], _COMPRESSIONS[last]) if last in _COMPRESSIONS else (last, None)


def _part(file: File, name: str) -> Part:
    extension, compression = _extensions(name)
    if extension in _UNREADABLE:
        raise InputError(f"{file.name}: .{extension} files are not read. Save or unpack it as CSV.")
    file, kind = replace(file, compression=compression), _FORMATS.get(extension)
    if kind in ("parquet", "ipc"):
        file = file.seekable() if file.pipe else file
        return ParquetFile(file) if kind == "parquet" else IpcFile(file)
    return TextFile(file, None if kind is None else kind == "json")


def _piped_part(path: str, encoding: str | None) -> Part:
    name = STANDARD_INPUT if path == "-" else path
    with reading(name):
        stream: Any = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        head = stream.read(8)
    extension = next((ending for magic, ending in _MAGIC.items() if head.startswith(magic)), "")
    pipe = pa.PythonFile(Rejoined(head, stream), mode="r")
    return _part(File(name, None, encoding=encoding, pipe=pipe), f".{extension}")


def _check_encoding(encoding: str | None) -> None:
    try:
        if encoding is not None:
            "".encode(codecs.lookup(encoding).name)
    except (LookupError, TypeError):
        raise InputError(f"--encoding {shown(encoding)} is not a known text encoding.") from None
