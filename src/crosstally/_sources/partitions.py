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
from crosstally._sources.parts import Batch, Part, PartWrapper, Piece, no_rows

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
    match = re.fullmatch("".join(pieces) + "(?:/.*)?", path.replace(os.sep, "/"), re.DOTALL)
    if not match or len(set(zip(names, match.groups(), strict=True))) > len(set(names)):
        raise InputError(f"{path} does not give one value for each {{name}} of {shown(pattern)}.")
    return Partition(part, dict(zip(names, match.groups(), strict=True)), is_named=True)


def with_folder_keys(part: Part, path: str) -> Part:
    """Give the part a column for each folder of its path that is named `key=value`."""
    folders = (folder.partition("=") for folder in pathlib.PurePath(path).parts[:-1])
    unquote = urllib.parse.unquote
    keys = {
        unquote(key): "" if value == _NULL else unquote(value)
        for key, is_key, value in folders
        if is_key
    }
    return Partition(part, keys) if keys else part


@dataclass(frozen=True)
class Partition(PartWrapper):
    """A part with added constant columns, `keys`.

    A column in the file takes precedence over a key of the same name, unless the user named the key
    (`is_named`).
    """

    keys: dict[str, str]
    is_named: bool = False

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        in_file = self.part.names(wanted)
        return [*in_file, *(key for key in self.keys if not matches(key, in_file))]

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        keys, values = list(self.keys), list(self.keys.values())
        constants = {
            name: values[positions[0]] for name in columns if (positions := matches(name, keys))
        }
        if constants and not self.is_named:
            in_file = self.part.names(columns)
            constants = {name: x for name, x in constants.items() if not matches(name, in_file)}
        to_read = [name for name in columns if name not in constants]
        if not to_read:
            # One column is still read, to count the rows.
            to_read = list(self.part.names(columns)[:1])
        if not to_read:
            yield no_rows(constants=constants)
            return
        for piece in self.part.pieces(to_read):
            yield piece._replace(batches=functools.partial(_with_constants, piece, constants))


def path_keys(part: Part) -> dict[str, str]:
    """The values that a part takes from its path, by column."""
    keys: dict[str, str] = {}
    while isinstance(part, PartWrapper):
        if isinstance(part, Partition):
            keys |= part.keys
        part = part.part
    return keys


def _with_constants(piece: Piece, constants: dict[str, str]) -> Iterator[Batch]:
    for batch in piece.batches():
        zeros = pa.array(np.zeros(batch.rows, np.int8))
        added = {name: pa.DictionaryArray.from_arrays(zeros, [x]) for name, x in constants.items()}
        known = {} if batch.rows else {**batch.constants, **constants}
        yield replace(batch, columns={**batch.columns, **added}, constants=known)
