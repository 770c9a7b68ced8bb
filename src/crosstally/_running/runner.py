"""Map a log's batches to tallies, and add them."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pyarrow as pa

from crosstally._errors import InputError
from crosstally._kernels.pool import map_in_order
from crosstally._running.distributed import connected, map_and_merge
from crosstally._sources.join import Join
from crosstally._sources.names import matches
from crosstally._sources.parts import Batch, Notice, Part, Piece, add_notices, shares_of, warn_of
from crosstally._sources.sources import Source
from crosstally._sources.tables import MemoryTable
from crosstally._tallies.running import RunningSum

Tally = TypeVar("Tally", bound=Sized)
Progress = Callable[[float | None], object]


@dataclass
class _Scan(Generic[Tally]):
    """The tally of some batches, or None if they had no rows, and what their readers noticed."""

    tally: Tally | None
    notices: Sequence[Notice] = ()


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
    ) -> _Scan[Tally]:
        """`advance` is given the size of each finished piece."""

        def scans() -> Iterator[_Scan[Tally]]:
            pieces = (piece for part in parts for piece in self._pieces(part))
            for scan, size in map_in_order(self._over_piece, pieces, threads):
                advance(size)
                yield scan

        return self.add(scans())

    def add(self, scans: Iterable[_Scan[Tally]]) -> _Scan[Tally]:
        running = RunningSum(self.merge)
        notices: list[Notice] = []
        for scan in scans:
            notices = add_notices([*notices, *scan.notices])
            if scan.tally is not None:
                running.add(scan.tally)
        return _Scan(running.total() if running else None, notices)

    def _pieces(self, part: Part) -> Iterator[Piece]:
        return self.join.pieces(part, self.columns) if self.join else part.pieces(self.columns)

    def _over_piece(self, piece: Piece) -> tuple[_Scan[Tally], float]:
        return self.add(map(self._over_batch, piece.batches())), piece.size

    def _over_batch(self, batch: Batch) -> _Scan[Tally]:
        return _Scan(self.tally(batch) if batch.rows + batch.skipped else None, batch.notices)


@dataclass(frozen=True)
class Runner:
    threads: int
    progress: Progress | None = None
    scheduler: Any = None

    def run(self, source: Source, work: Pass[Tally], *, may_be_empty: bool = False) -> Tally:
        is_local = self.scheduler is None and source.frame is None
        scan = self._run_here(source, work) if is_local else self._run_on_dask(source, work)
        if work.span[0] == 0:  # A later pass meets the same things again.
            warn_of(scan.notices)
        if scan.tally is not None:
            return scan.tally
        if not may_be_empty:
            raise InputError(f"{source.name} has no data rows.")
        return work.tally(Batch(dict.fromkeys(work.columns, pa.array([], pa.int64())), 0, str))

    def _run_here(self, source: Source, work: Pass[Tally]) -> _Scan[Tally]:
        size, done = source.size, 0.0

        def advance(step: float) -> None:
            nonlocal done
            done += step
            if self.progress:
                start, end = work.span
                self.progress(start + (end - start) * min(done / size, 1) if size else None)

        return work.over(source.parts, self.threads, advance)

    def _run_on_dask(self, source: Source, work: Pass[Tally]) -> _Scan[Tally]:
        with connected(self.scheduler) as client:
            inputs: list[tuple[Any, ...]]
            if source.frame is None:
                inputs = [(share,) for part in source.parts for share in shares_of(part)]
            else:
                inputs = list(enumerate(_needed(source.frame, work).to_delayed()))
            tick = self.progress and functools.partial(self.progress, None)
            task = functools.partial(_on_worker if source.frame is None else _on_partition, work)
            return map_and_merge(task, inputs, work.add, client, tick)  # type: ignore[no-any-return]


def _needed(frame: Any, work: Pass[Tally]) -> Any:
    """Only the columns in use, unless one is absent and its error should list the others."""
    names = list(map(str, frame.columns))
    found = [matches(name, names) for name in work.columns]
    return (
        frame[[frame.columns[at] for at in sorted(set().union(*found))]]
        if all(found) and not work.join
        else frame
    )


def _on_worker(work: Pass[Tally], part: Part) -> _Scan[Tally]:
    # One thread a task, since a worker already runs a task on each of its own threads.
    return work.over([part], 1, lambda _: None)


def _on_partition(work: Pass[Tally], number: int, table: Any) -> _Scan[Tally]:
    return _on_worker(work, MemoryTable(table, f"The table, partition {number}"))
