"""Map a log's batches to tallies, and add them."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Generic, TypeVar

from crosstally._errors import InputError
from crosstally._kernels.pool import map_in_order
from crosstally._logs.joining import Join
from crosstally._logs.parts import Batch, Part, Piece
from crosstally._logs.sources import Source
from crosstally._tallies.running import RunningSum

Tally = TypeVar("Tally", bound=Sized)
Progress = Callable[[float | None], object]


@dataclass(frozen=True)
class Pass(Generic[Tally]):
    """One reading of a log."""

    columns: Sequence[str]
    tally: Callable[[Batch], Tally]
    merge: Callable[[Sequence[Tally]], Tally]
    join: Join | None = None
    span: tuple[float, float] = (0, 1)  # How far through its job it starts and ends.

    def over(
        self, parts: Iterable[Part], threads: int, advance: Callable[[float], object]
    ) -> Tally | None:
        """None if there are no rows. `advance` is given the size of each finished piece."""

        def tallies() -> Iterator[Tally | None]:
            pieces = (piece for part in parts for piece in self._pieces(part))
            for tally, size in map_in_order(self._over_piece, pieces, threads):
                advance(size)
                yield tally

        return self.add(tallies())

    def add(self, tallies: Iterable[Tally | None]) -> Tally | None:
        running = RunningSum(self.merge)
        for tally in tallies:
            if tally is not None:
                running.add(tally)
        return running.total() if running else None

    def _pieces(self, part: Part) -> Iterator[Piece]:
        return self.join.pieces(part, self.columns) if self.join else part.pieces(self.columns)

    def _over_piece(self, piece: Piece) -> tuple[Tally | None, float]:
        batches = (batch for batch in piece.batches() if batch.rows + batch.skipped)
        return self.add(map(self.tally, batches)), piece.size


@dataclass(frozen=True)
class Runner:
    threads: int
    progress: Progress | None = None

    def run(self, source: Source, work: Pass[Tally]) -> Tally:
        size, done = source.size, 0.0

        def advance(step: float) -> None:
            nonlocal done
            done += step
            if self.progress:
                start, end = work.span
                self.progress(start + (end - start) * min(done / size, 1) if size else None)

        total = work.over(source.parts, self.threads, advance)
        if total is None:
            raise InputError(f"{source.name} has no data rows.")
        return total
