"""Paths, globs and folders to parts, each read as its extension says."""

import os
import re
import sys
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from crosstally._errors import InputError, InputWarning, listing, shown, warn
from crosstally._sources.files import File, Rejoined, reading
from crosstally._sources.finding import Found, LocalStore, find_files
from crosstally._sources.ipc import FILE_MAGIC, IpcFile
from crosstally._sources.object_store import SCHEME, open_store
from crosstally._sources.partitions import with_folder_keys, with_path_keys
from crosstally._sources.parts import Part
from crosstally._sources.text.dialect import Dialect
from crosstally._sources.thousands import without_thousands_points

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
_FIRST_LINE_BYTES = 1 << 12
# Under these extensions, a file is a copy of a log or a note about it.
_COMPANIONS = ("bak", "orig", "md", "crc", "md5", "sha256", "lock", "dvc", "ipynb")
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
    if paths.count("-") > 1:
        raise InputError(f"{STANDARD_INPUT} is given twice. Name it once.")
    matched = [
        _Files([], []) if is_pipe(path) else _files(os.path.expanduser(path)) for path in paths
    ]
    files = _each_once(paths, matched)
    read = [file for logs in files for file in logs]
    _check_unread(paths, matched, read)
    kinds = [_extensions(file.name)[0] for file in read]
    if len(paths) == len(read) == 1 and not read[0].size and _FORMATS.get(kinds[0]) == "delimited":
        raise InputError(f"{read[0].name} is empty.")
    if not any(map(is_pipe, paths)):
        dialect.refuse_unused(
            listing(paths, 3),
            has_sheets=any(kind in _WORKBOOKS for kind in kinds),
            has_lines=any(_FORMATS.get(kind, "delimited") == "delimited" for kind in kinds),
        )
    dialect = replace(dialect, has_several_files=max(len(paths), len(read)) > 1)
    parts, origins = [], []
    for number, (path, logs) in enumerate(zip(paths, files, strict=True)):
        if is_pipe(path):
            parts.append(without_thousands_points(_piped_part(path, dialect), dialect.thousands))
            origins.append(Origin(number, path))
        for file in logs:
            part = without_thousands_points(_part(file, file.name, dialect), dialect.thousands)
            part = with_folder_keys(part, file.name)
            parts.append(with_path_keys(part, os.path.expanduser(path), file.name))
            origins.append(Origin(number, file.name))
    return parts, origins, frozenset(file.path for file in read)


class _Files(NamedTuple):
    """What one path matches."""

    logs: list[File]
    unread: list[Found]


def _files(path: str) -> _Files:
    store, inner = open_store(path) if path.startswith(SCHEME) else (LocalStore(), path)
    logs: list[File] = []
    unread: list[Found] = []
    entries = list(find_files(store, inner)) if path else []
    for entry in entries:
        extension = _extensions(entry.file.name)[0]
        if os.path.basename(entry.file.name).startswith("~$") and entry.file.name != path:
            continue  # Excel's lock on a workbook that is open.
        if not entry.is_hidden and (entry.is_named or extension in _FORMATS):
            logs.append(entry.file)
        elif not entry.is_hidden or extension in (*_FORMATS, *_WORKBOOKS, _extensions(path)[0]):
            unread.append(entry)
    visible = [entry.file for entry in unread if not entry.is_hidden]
    # Beside other logs, a workbook may be a copy or a summary of them.
    logs = logs or [file for file in visible if _extensions(file.name)[0] in _WORKBOOKS]
    if not logs:
        cause = f"No file or folder matches {shown(path)}."
        if visible or (path and store.is_folder(inner)):
            cause = f"{path} holds no CSV, JSON Lines, Parquet, Arrow or Excel file."
        raise InputError(" ".join([cause, *_reasons_unread(unread)]))
    return _Files(logs, unread)


def _identity(file: File) -> Hashable:
    """A value that is the same for every link to a file."""
    return (file.stamp.device, file.stamp.inode) if file.stamp and file.stamp.inode else file.path


def _each_once(paths: Sequence[str], matched: Sequence[_Files]) -> list[list[File]]:
    """Each path's files. Globs that overlap mean each file once, and other repeats are errors."""
    first_names: dict[Hashable, str] = {}
    spelled_out: set[Hashable] = set()
    files: list[list[File]] = []
    for path, (logs, _) in zip(paths, matched, strict=True):
        files.append([])
        for file in logs:
            identity = _identity(file)
            is_spelled_out = os.path.normpath(file.name) == os.path.normpath(
                os.path.expanduser(path)
            )
            if identity not in first_names:
                first_names[identity] = file.name
                files[-1].append(file)
            elif (is_spelled_out and identity in spelled_out) or (
                os.path.abspath(first_names[identity]) != os.path.abspath(file.name)
            ):
                raise InputError(
                    f"The same file is given twice, as {first_names[identity]} and as {file.name}, "
                    "so its rows would count twice. Name it once."
                )
            if is_spelled_out:
                spelled_out.add(identity)
    return files


def _check_unread(paths: Sequence[str], matched: Sequence[_Files], read: Sequence[File]) -> None:
    """Refuse an unread file that may belong to the log, and warn of any other."""
    identities = set(map(_identity, read))
    for path, (logs, unread) in zip(paths, matched, strict=True):
        others = [other for other in unread if _identity(other.file) not in identities]
        doubtful = [other for other in others if other.is_hidden or _may_be_log(other.file, logs)]
        if doubtful:
            reasons = " ".join(_reasons_unread(doubtful))
            raise InputError(
                f"{path} also matches files that may be logs. {reasons} "
                "To read them, give their paths too. To leave them out, give a pattern that does "
                f"not match them, such as {shown(_narrow_pattern(logs[0].name))}."
            )
        for reason in _reasons_unread(others):
            warn(reason, InputWarning)


def _narrow_pattern(log: str) -> str:
    folder, name = os.path.split(log)
    return os.path.join(folder, "[!_.]*" + os.path.splitext(name)[1])


def _reasons_unread(unread: Sequence[Found]) -> list[str]:
    reasons = {
        True: "a name in their paths starts with _ or a dot",
        False: "a folder's files are chosen by their extensions",
    }
    return [
        f"Not read, since {reason}: {listing(names)}."
        for is_hidden, reason in reasons.items()
        if (names := [_tail(other.file.name) for other in unread if other.is_hidden == is_hidden])
    ]


def _may_be_log(file: File, logs: Sequence[File]) -> bool:
    stem, _ = os.path.splitext(file.name)
    first, *extensions = os.path.basename(file.name).lower().split(".")
    last = _extensions(file.name)[0]
    if not file.size or last in _COMPANIONS:
        return False
    if last in (*_WORKBOOKS, *_UNREADABLE):
        return not any(stem in (log.name, os.path.splitext(log.name)[0]) for log in logs)
    if re.match(r"part-\d", first) or any(extension in _FORMATS for extension in extensions):
        return True
    line = _first_line(file)
    return line.startswith((b'{"', _PARQUET_MAGIC, FILE_MAGIC)) or line == _first_line(logs[0])


def _first_line(file: File) -> bytes:
    with reading(file.name), file.open_random() as raw:
        return b"".join(raw.read(_FIRST_LINE_BYTES).splitlines()[:1])


def _tail(name: str) -> str:
    return name if len(name) <= _SHOWN_TAIL else f"...{name[-_SHOWN_TAIL:]}"


def _extensions(name: str) -> tuple[str, str | None]:
    """The format's extension, and the compression."""
    stem, _, last = name.lower().rpartition(".")
    if stem.endswith(".parquet") and last in _PARQUET_CODECS:
        return "parquet", None
    return (stem.rpartition(".")[2], _COMPRESSIONS[last]) if last in _COMPRESSIONS else (last, None)


def _part(file: File, name: str, dialect: Dialect) -> Part:
    # Each reader is imported when a file needs it, since imports are most of a short run.
    extension, compression = _extensions(name)
    if extension in _UNREADABLE:
        raise InputError(f"{file.name}: .{extension} files are not read. Save or unpack it as CSV.")
    if extension in _WORKBOOKS:
        from crosstally._sources.workbooks import sheet_of

        dialect = replace(dialect, is_quote_stated=True)  # A sheet has no stray quotes.
        return sheet_of(replace(file, compression=compression), dialect)
    kind = _FORMATS.get(extension)
    if kind == "parquet" and compression:
        with reading(file.name), file.open_random() as raw:
            if raw.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC:
                compression = None  # The extension names the codec of its pages.
    file = replace(file, compression=compression, encoding=dialect.encoding)
    if kind in ("parquet", "ipc") and file.pipe:
        file = file.seekable()
    if kind == "ipc":
        return IpcFile(file)
    if kind == "parquet":
        from crosstally._sources.parquet import ParquetFile

        return ParquetFile(file)
    if kind == "archive":
        from crosstally._sources.documents import EvalArchive

        return EvalArchive(file, dialect.invalid)
    from crosstally._sources.text.files import TextFile

    return TextFile(file, _IS_JSON_LINES.get(kind), dialect)


def _piped_part(path: str, dialect: Dialect) -> Part:
    name = STANDARD_INPUT if path == "-" else path
    with reading(name):
        stream: Any = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        head = stream.read(8)
    extension = next((ending for magic, ending in _MAGIC.items() if head.startswith(magic)), "")
    pipe = pa.PythonFile(Rejoined(head, stream), mode="r")
    return _part(File(name, None, pipe=pipe), f".{extension}", dialect)
