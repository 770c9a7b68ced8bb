"""With --thousands '.', the text 1.200 is 1200. Any later step would read it as 1.2."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from crosstally._encoding import arrow_compute as pc
from crosstally._sources.parts import Batch, Part, PartWrapper, Piece

# A tab at the end marks a real number among text. See `cells_to_arrow`.
_GROUPED = r"^\s*[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)? *$"


def without_thousands_points(part: Part, thousands: str | None) -> Part:
    return Ungrouped(part) if thousands == "." else part


@dataclass(frozen=True)
class Ungrouped(PartWrapper):
    """A part whose numbers have their thousands points removed."""

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        for piece in self.part.pieces(columns):
            yield piece._replace(batches=functools.partial(_batches, piece))


def _batches(piece: Piece) -> Iterator[Batch]:
    for batch in piece.batches():
        if batch.has_decimal_points:
            yield batch
        else:
            columns = {name: _ungrouped(cells) for name, cells in batch.columns.items()}
            yield replace(batch, columns=columns)


def _ungrouped(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type):
        values = _ungrouped(cells.dictionary)
        return pa.DictionaryArray.from_arrays(cells.indices, values, ordered=cells.type.ordered)
    if cells.type not in (pa.string(), pa.large_string()):
        return cells
    is_grouped = pc.match_substring_regex(cells, _GROUPED)
    return pc.if_else(is_grouped, pc.replace_substring(cells, ".", ""), cells)
