"""Map a log's batches to tallies, and add them."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Generic, TypeVar

from crosstally._errors import InputError
from crosstally._kernels.pool import map_in_order
from crosstally._logs.parts import Batch, Part, Piece
from crosstally._logs.sources import Source
from crosstally._tallies.running import RunningSum

Tally = TypeVar("Tally", bound=Sized)


@dataclass(frozen=True)
class Pass(Generic[Tally]):
    """One reading of a log."""

    columns: Sequence[str]
    tally: Callable[[Batch], Tally]
    merge: Callable[[Sequence[Tally]], Tally]


@dataclass(frozen=True)
class Runner:
    threads: int

    def run(self, source: Source, work: Pass[Tally]) -> Tally:
        total = tally_parts(source.parts, work, self.threads)
        if total is None:
            raise InputError(f"{source.name} has no data rows.")
        return total


def tally_parts(parts: Iterable[Part], work: Pass[Tally], threads: int) -> Tally | None:
    def tally_piece(piece: Piece) -> Tally | None:
        return _sum((work.tally(batch) for batch in piece.batches() if batch.rows), work)

    pieces = (piece for part in parts for piece in part.pieces(work.columns))
    return _sum(map_in_order(tally_piece, pieces, threads), work)


def _sum(tallies: Iterator[Tally | None], work: Pass[Tally]) -> Tally | None:
    running = RunningSum(work.merge)
    for tally in tallies:
        if tally is not None:
            running.add(tally)
    return running.total() if running else None
