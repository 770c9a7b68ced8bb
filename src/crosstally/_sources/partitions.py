"""Columns from a file's path: folders named `key=value`, and `{name}` in a pattern."""

import functools
import os
import pathlib
import re
import urllib.parse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from crosstally._errors import InputError, shown
from crosstally._sources.names import matches
from crosstally._sources.parts import Batch, Part, Piece, no_rows, shares_of

_NULL = "__HIVE_DEFAULT_PARTITION__"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_PATTERN_PIECE = re.compile(r"\{\w+\}|\*\*/?|\[[^/\]]+\]|/+|.", re.DOTALL)


def with_wildcards(pattern: str) -> str:
    return _PLACEHOLDER.sub("*", pattern)


def with_path_keys(part: Part, pattern: str, path: str) -> Part:
    """Give the part a column for each `{name}` of the pattern that its path matched."""
    if not _PLACEHOLDER.search(pattern) or path.startswith(pattern):
        return part
    names, pieces = [], []
    for piece in _PATTERN_PIECE.findall(re.split(r"\?(?=\w+=)", pattern)[0].rstrip("/")):
        if _PLACEHOLDER.fullmatch(piece):
            names.append(piece[1:-1])
            pieces.append("([^/]*)")
        elif piece.startswith("["):
            pieces.append(f"(?:{re.escape(piece)}|[^/])")
        else:
            wild = {"*": "[^/]*", "?": "[^/]", "**": ".*", "**/": "(?:.*/)?"}
            pieces.append("/+" if piece.startswith("/") else wild.get(piece, re.escape(piece)))
    found = re.fullmatch("".join(pieces) + "(?:/.*)?", path.replace(os.sep, "/"), re.DOTALL)
    if not found or len(set(zip(names, found.groups(), strict=True))) > len(set(names)):
        raise InputError(f"{path} does not give one value for each {{name}} of {shown(pattern)}.")
    return Partition(part, dict(zip(names, found.groups(), strict=True)), is_named=True)


def with_folder_keys(part: Part, path: str) -> Part:
    folders = (folder.partition("=") for folder in pathlib.PurePath(path).parts[:-1])
    unquote = urllib.parse.unquote
    keys = {
        unquote(key): "" if value == _NULL else unquote(value)
        for key, is_key, value in folders
        if is_key
    }
    return Partition(part, keys) if keys else part


@dataclass(frozen=True)
class Partition:
    """A column in the file itself goes before a key of the same name, unless a user named it."""

    part: Part
    keys: dict[str, str]
    is_named: bool = False

    @property
    def size(self) -> int | None:
        return self.part.size

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        own = self.part.names(wanted)
        return [*own, *(key for key in self.keys if not matches(key, own))]

    def shares(self) -> Sequence[Part]:
        return [replace(self, part=share) for share in shares_of(self.part)]

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        keys, values = list(self.keys), list(self.keys.values())
        constants = {name: values[found[0]] for name in columns if (found := matches(name, keys))}
        own = self.part.names(columns) if constants and not self.is_named else []
        constants = {name: value for name, value in constants.items() if not matches(name, own)}
        if len(constants) == len(columns) and not (own := self.part.names(columns)):
            yield no_rows(constants=constants)
            return
        # With no other column wanted, one is still read, to count the rows.
        for piece in self.part.pieces(
            [name for name in columns if name not in constants] or own[:1]
        ):
            yield piece._replace(batches=functools.partial(_with_constants, piece, constants))


def _with_constants(piece: Piece, constants: dict[str, str]) -> Iterator[Batch]:
    for batch in piece.batches():
        zeros = pa.array(np.zeros(batch.rows, np.int8))
        added = {name: pa.DictionaryArray.from_arrays(zeros, [x]) for name, x in constants.items()}
        known = {} if batch.rows else {**batch.constants, **constants}
        yield replace(batch, columns={**batch.columns, **added}, constants=known)
