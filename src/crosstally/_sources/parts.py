"""What every reader gives: parts, which yield pieces, which yield batches.

A part, such as a file, is read by one process. Its pieces are drawn in order and decoded on any
thread. A batch holds the requested columns of some rows.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from crosstally._errors import warn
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
    skipped: int = 0  # Invalid rows that were read, but are not in the batch.
    partners: Any = None  # After a join, the row of the joined table that each row took.
    notices: tuple[Notice, ...] = ()

    def only(self, keep: Any) -> "Batch":
        """Without the rows for which the mask is false."""
        if keep.all():
            return self
        kept = keep.nonzero()[0]
        columns = {name: taken(column, kept) for name, column in self.columns.items()}
        skipped = self.skipped + self.rows - len(kept)
        partners = None if self.partners is None else self.partners[kept]
        locate = functools.partial(_locate_among, self.locate, kept)
        return Batch(columns, len(kept), locate, skipped, partners, self.notices)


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


def only_notices(*notices: Notice) -> Piece:
    return Piece(lambda: [Batch({}, 0, str, notices=notices)], 0)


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
        warn(f"{place}{more}: {text}", UserWarning)


def shares_of(part: Part) -> Sequence[Part]:
    """The part, divided for separate workers if it can be."""
    return part.shares() if hasattr(part, "shares") else [part]


def batch_rows(columns: Sequence[str]) -> int:
    cells = _BATCH_CELLS // 3 if len(columns) > _MANY_COLUMNS else _BATCH_CELLS
    return max(min(cells // len(columns), _LONGEST_BATCH), 1)


def row_locator(origin: str, rows_before: int) -> Callable[[int], str]:
    return lambda row: f"{origin}, row {rows_before + row + 1}"
