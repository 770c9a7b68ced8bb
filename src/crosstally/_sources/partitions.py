"""Folders named `key=value` give their files a column."""

import functools
import pathlib
import urllib.parse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from crosstally._sources.names import matches
from crosstally._sources.parts import Batch, Part, Piece, shares_of

_NULL = "__HIVE_DEFAULT_PARTITION__"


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
    """A column in the file itself goes before a key of the same name."""

    part: Part
    keys: dict[str, str]

    @property
    def size(self) -> int | None:
        return self.part.size

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        own = self.part.names(wanted)
        return [*own, *(key for key in self.keys if not matches(key, own))]

    def shares(self) -> Sequence[Part]:
        return [Partition(share, self.keys) for share in shares_of(self.part)]

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        keys, values = list(self.keys), list(self.keys.values())
        constants = {name: values[found[0]] for name in columns if (found := matches(name, keys))}
        if constants and not (own := self.part.names(columns)):
            return
        constants = {name: value for name, value in constants.items() if not matches(name, own)}
        # With no other column wanted, one is still read, to count the rows.
        for piece in self.part.pieces(
            [name for name in columns if name not in constants] or own[:1]
        ):
            yield piece._replace(batches=functools.partial(_with_constants, piece, constants))


def _with_constants(piece: Piece, constants: dict[str, str]) -> Iterator[Batch]:
    for batch in piece.batches():
        zeros = pa.array(np.zeros(batch.rows, np.int8))
        added = {name: pa.DictionaryArray.from_arrays(zeros, [x]) for name, x in constants.items()}
        yield replace(batch, columns={**batch.columns, **added})
