"""Which files a path, a glob or a folder stands for. One rule serves the local disk and S3.

Writers keep markers, checksums and unfinished copies under names that start with `_` or `.`. Such
a name is read if the path spells out that first character, or if a `{placeholder}` matches it and
it is no known by-product.
"""

import fnmatch
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from crosstally._sources.changes import Stamp
from crosstally._sources.files import File, reading
from crosstally._sources.names import is_pattern
from crosstally._sources.partitions import with_wildcards

_is_by_product = re.compile(
    r"_temporary|_SUCCESS|_(common_|spark_)?metadata|_(committed|started)_.*|__MACOSX|__pycache__"
    r"|\.(ipynb_checkpoints|git|cache|venv|DS_Store|(spark-|hive-)?staging.*|Trash.*|~lock.*)"
    r"|\._[^_].*|\..*\.crc"  # One underscore, since the checkpoint ./a gets the folder .__a.
).fullmatch


class Store(Protocol):
    def names_in(self, folder: str) -> Sequence[str]: ...
    def is_folder(self, path: str) -> bool: ...
    def file(self, path: str) -> File | None: ...


class LocalStore:
    def names_in(self, folder: str) -> Sequence[str]:
        return os.listdir(folder or ".")

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path or ".")

    def file(self, path: str) -> File | None:
        if not os.path.lexists(path):
            return None
        stamp = Stamp.of_path(path)
        return File(path, stamp.size, os.path.realpath(path), stamp=stamp)


class Found(NamedTuple):
    file: File
    is_hidden: bool
    is_named: bool  # Whether the path matches the file itself, and not a folder above it.


def find_files(store: Store, path: str) -> Iterator[Found]:
    root = "/" if path.startswith("/") else ""
    segments = [segment for segment in path.replace(os.sep, "/").split("/") if segment]
    with reading(path):
        yield from _matching(store, root, segments, False)


def _matching(store: Store, path: str, segments: list[str], is_hidden: bool) -> Iterator[Found]:
    if not segments or segments == ["**"]:
        if store.is_folder(path):
            yield from _below(store, path, is_hidden)
        elif not segments and (file := store.file(path)):
            yield Found(file, is_hidden, True)
        return
    segment, *rest = segments
    literal, glob = _inside(path, segment), with_wildcards(segment)
    # A name that exists is meant as it stands, even if it could be a pattern.
    if not is_pattern(glob) or store.is_folder(literal) or store.file(literal):
        yield from _matching(store, literal, rest, is_hidden)
        return
    if segment == "**":
        yield from _matching(store, path, rest, is_hidden)
    is_spelled_out = _is_hidden(segment)
    if not store.is_folder(path):
        return
    for name in sorted(store.names_in(path)):
        if not fnmatch.fnmatchcase(name, glob) or (_is_by_product(name) and not is_spelled_out):
            continue
        hides = is_hidden or (_is_hidden(name) and not is_spelled_out and glob == segment)
        yield from _matching(
            store, _inside(path, name), segments if segment == "**" else rest, hides
        )


def _below(store: Store, folder: str, is_hidden: bool) -> Iterator[Found]:
    names = {name: _inside(folder, name) for name in sorted(store.names_in(folder))}
    for name in _data_files(store, names):
        if _is_by_product(name):
            continue
        hides = is_hidden or _is_hidden(name)
        if store.is_folder(names[name]):
            yield from _below(store, names[name], hides)
        elif file := store.file(names[name]):
            yield Found(file, hides, False)


def _data_files(store: Store, names: Mapping[str, str]) -> list[str]:
    """A folder from Hugging Face's `save_to_disk` lists its data, beside caches and metadata."""
    if "dataset_info.json" in names and (state := store.file(names.get("state.json", ""))):
        with state.open_random() as file:
            try:
                listed = [entry["filename"] for entry in json.loads(file.read())["_data_files"]]
            except (ValueError, KeyError, TypeError):
                return list(names)
        if lost := [name for name in listed if name not in names]:
            raise FileNotFoundError(f"{state.name} lists {lost[0]}, which is not there")
        return listed
    return [name for name in names if name != "dataset_dict.json"]


def _inside(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}" if folder else name


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name
