"""What every reader gives: parts, which yield pieces, which yield batches.

A part, such as a file, is read by one process. Its pieces are drawn in order and decoded on any
thread. A batch holds the requested columns of some rows.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

from crosstally._encoding.arrow import python_value
from crosstally._encoding.cells import NESTED
from crosstally._errors import InputWarning, shown, warn
from crosstally._sources.fields import taken

# Batches of wide rows are shorter, so that memory does not depend on the number of columns.
_BATCH_CELLS = 3 << 20
_LONGEST_BATCH = 1 << 20
# Many columns are most likely features, which are copied twice more on their way to rows.
_MANY_COLUMNS = 8


class Notice(NamedTuple):
    """Something odd that a reader met. It travels with the tally, and is shown once."""

    place: str
    text: str
    times: int = 1


@dataclass
class Batch:
    columns: Mapping[str, Any]  # Arrow arrays, under the names that were requested.
    rows: int
    locate: Callable[[int], str]  # Where a row of the batch is, for a message.
    notices: tuple[Notice, ...] = ()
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

    def only(self, keep: Any, fate: Literal["read", "filtered", "invalid"]) -> "Batch":
        """Without the rows for which the mask is false. Those of the fate "read" were no rows."""
        if keep.all():
            return self
        kept = keep.nonzero()[0]
        lost = self.rows - len(kept)
        return replace(
            self,
            columns={name: taken(column, kept) for name, column in self.columns.items()},
            rows=len(kept),
            locate=functools.partial(_locate_among, self.locate, kept),
            unmatched=None if self.unmatched is None else self.unmatched[kept],
            **{fate: getattr(self, fate) + (-lost if fate == "read" else lost)},
        )


def cell_place(batch: Batch, row: int, column: str) -> str:
    value = python_value(batch.columns[column][row])
    value = value.removeprefix(NESTED) if isinstance(value, str) else value
    text = "the empty cell" if value in (None, "") else shown(value)
    return f"{batch.locate(row)}, column {shown(column)}: {text}"


def _locate_among(locate: Callable[[int], str], kept: Any, row: int) -> str:
    return locate(int(kept[row]))


class Piece(NamedTuple):
    batches: Callable[[], Iterable[Batch]]
    size: float  # How much of its part's size it covers.


class Part(Protocol):
    @property
    def size(self) -> int | None:
        """In any unit that a source's parts share. None if it is not known."""

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        """The column names. `wanted`, names or patterns, helps to find a text file's header."""

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]: ...


def no_rows(
    skipped: Mapping[str, int] | None = None, constants: Mapping[str, Any] | None = None
) -> Piece:
    return Piece(lambda: [Batch({}, 0, str, skipped=skipped or {}, constants=constants or {})], 0)


def add_notices(notices: Iterable[Notice]) -> list[Notice]:
    """One for each text, at the first place where it was met."""
    first: dict[str, Notice] = {}
    for notice in notices:
        earlier = first.get(notice.text, notice._replace(times=0))
        first[notice.text] = earlier._replace(times=earlier.times + notice.times)
    return list(first.values())


def warn_of(notices: Iterable[Notice]) -> None:
    for place, text, times in add_notices(notices):
        more = f" (and {times - 1:,} more)" if times > 1 else ""
        warn(f"{place}{more}: {text}", InputWarning)


def shares_of(part: Part) -> Sequence[Part]:
    """The part, divided for separate workers if it can be."""
    return part.shares() if hasattr(part, "shares") else [part]


def batch_rows(columns: Sequence[str]) -> int:
    cells = _BATCH_CELLS // 3 if len(columns) > _MANY_COLUMNS else _BATCH_CELLS
    return max(min(cells // len(columns), _LONGEST_BATCH), 1)


def row_locator(origin: str, rows_before: int) -> Callable[[int], str]:
    return lambda row: f"{origin}, row {rows_before + row + 1}"
