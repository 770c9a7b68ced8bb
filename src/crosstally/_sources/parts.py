"""What every reader gives: parts, which yield pieces, which yield batches.

A part, such as a file, is read by one process. Its pieces are drawn in order and decoded on any
thread. A batch holds the requested columns of some rows.
"""

import abc
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from crosstally._encoding.arrow import python_value
from crosstally._encoding.cells import NESTED
from crosstally._errors import shown
from crosstally._sources.fields import taken

# Batches of wide rows are shorter, so that memory does not depend on the number of columns.
_BATCH_CELLS = 3 << 20
_LONGEST_BATCH = 1 << 20
# Many columns are most likely features, which are copied twice more on their way to rows.
_MANY_COLUMNS = 8


@dataclass
class Batch:
    """The requested columns of some rows, with counts of the rows that were left out."""

    columns: Mapping[str, Any]  # Arrow arrays, under the names that were requested.
    rows: int
    locate: Callable[[int], str]  # Where a row of the batch is, for a message.
    # The rows that the reader gave, and how many of them are no longer in the batch, and why.
    read: int = -1
    filtered: int = 0
    invalid: int = 0
    unmatched: Any = None  # After a join, which rows found no partner, if any did not.
    # Rows that hold no data and are not in `read`, by reason: "empty", "header" or "totals".
    skipped: Mapping[str, int] = field(default_factory=dict)
    # In a batch without rows: the requested columns whose value is known from the part's path or
    # from the document around its rows. A part without data rows gives such a batch.
    constants: Mapping[str, Any] = field(default_factory=dict)
    has_decimal_points: bool = False  # Whether the reader has turned decimal commas into points.

    def __post_init__(self) -> None:
        if self.read < 0:
            self.read = self.rows

    def only(self, keep: Any, counter: Literal["read", "filtered", "invalid"]) -> "Batch":
        """Keep the rows for which the mask is true, and account for the others in `counter`.

        Removed rows are added to "filtered" or "invalid". With "read" they held no data, as a
        repeated header does, and are subtracted from the rows read.
        """
        if keep.all():
            return self
        kept = keep.nonzero()[0]
        removed = self.rows - len(kept)
        change = -removed if counter == "read" else removed
        return replace(
            self,
            columns={name: taken(column, kept) for name, column in self.columns.items()},
            rows=len(kept),
            locate=functools.partial(_locate_among, self.locate, kept),
            unmatched=None if self.unmatched is None else self.unmatched[kept],
            **{counter: getattr(self, counter) + change},
        )


def cell_place(batch: Batch, row: int, column: str) -> str:
    """Describe a cell's position and value, for the start of an error message."""
    value = python_value(batch.columns[column][row])
    value = value.removeprefix(NESTED) if isinstance(value, str) else value
    text = "the empty cell" if value in (None, "") else shown(value)
    return f"{batch.locate(row)}, column {shown(column)}: {text}"


def _locate_among(locate: Callable[[int], str], kept: Any, row: int) -> str:
    return locate(int(kept[row]))


class Piece(NamedTuple):
    """One task for a thread: a function that decodes some batches."""

    batches: Callable[[], Iterable[Batch]]
    size: float  # How much of its part's size it covers.


class Part(Protocol):
    """A file or a table that one process reads."""

    @property
    def size(self) -> int | None:
        """In any unit that a source's parts share. None if it is not known."""

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        """The column names. `wanted`, names or patterns, helps to find a text file's header."""

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]: ...


@runtime_checkable
class _Divisible(Protocol):
    """A part that several workers can read, each taking one share."""

    def shares(self) -> Sequence[Part]: ...


@dataclass(frozen=True)
class PartWrapper(abc.ABC):
    """A part that changes the batches of another. By default it has the same size and names."""

    part: Part

    @property
    def size(self) -> int | None:
        return self.part.size

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        return self.part.names(wanted)

    def shares(self) -> Sequence[Part]:
        return [replace(self, part=share) for share in shares_of(self.part)]

    @abc.abstractmethod
    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]: ...


def no_rows(
    skipped: Mapping[str, int] | None = None, constants: Mapping[str, Any] | None = None
) -> Piece:
    """A piece with one empty batch, which carries only skipped counts and constants."""
    return Piece(lambda: [Batch({}, 0, str, skipped=skipped or {}, constants=constants or {})], 0)


def shares_of(part: Part) -> Sequence[Part]:
    """Divide a part among separate workers, if its format allows that."""
    return part.shares() if isinstance(part, _Divisible) else [part]


def unwrapped(part: Part) -> Part:
    """The part that does the reading, inside any wrappers."""
    while isinstance(part, PartWrapper):
        part = part.part
    return part


def batch_rows(columns: Sequence[str]) -> int:
    """The number of rows in a batch with these columns."""
    cells = _BATCH_CELLS // 3 if len(columns) > _MANY_COLUMNS else _BATCH_CELLS
    return max(min(cells // len(columns), _LONGEST_BATCH), 1)


def row_locator(origin: str, rows_before: int) -> Callable[[int], str]:
    return lambda row: f"{origin}, row {rows_before + row + 1}"
