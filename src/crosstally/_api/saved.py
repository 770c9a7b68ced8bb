"""Saved tallies."""

import glob
import os
from collections.abc import Iterable, Iterator
from typing import Any

from crosstally._api.clustering import Centroids, Scatter
from crosstally._api.confusion import Confusion
from crosstally._commands.merge import merge_runs
from crosstally._errors import InputError
from crosstally._tallies import saving
from crosstally._tallies.container import read_container, write_container
from crosstally._tallies.log import LogCounts


class LogTally:
    """The counts of one or more runs of `score`, from `load`. `merge` gives their results.

    `+` adds two that were counted with the same options. Adding a run twice is an `InputError`.
    """

    def __init__(self, _counts: LogCounts, /) -> None:
        self._counts = _counts

    @property
    def runs(self) -> list[str]:
        """The ids of the runs that it holds."""
        return list(self._counts.runs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `load` or `merge`, atomically."""
        write_container(path, "log", *saving.store_log(self._counts))

    def __add__(self, other: "LogTally") -> "LogTally":
        if not isinstance(other, LogTally):
            return NotImplemented
        return LogTally(merge_runs([("One tally", self._counts), ("the other", other._counts)]))

    def __radd__(self, other: int) -> "LogTally":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"LogTally(runs={len(self.runs)}, rows={self._counts.read})"


def load(path: str | os.PathLike[str]) -> Any:
    """The `Confusion`, `Centroids`, `Scatter` or `LogTally` that was saved. No code is run.

    A file that is cut, altered or of a newer format is an `InputError`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Confusion().update([0, 1], [0, 1]).save(f"{folder}/day.tally")
    ...     load(f"{folder}/day.tally")
    Confusion(labels=[0, 1], total=2)
    """
    header, table = read_container(path)
    try:
        if header["kind"] == "log":
            return LogTally(saving.restore_log(header, table, os.fspath(path)))
        if header["kind"] == "confusion":
            return Confusion()._reset(*saving.restore_confusion(header, table))
        names = header["features"] and tuple(header["features"])
        centroids = Centroids(noise=header["noise"])._add(saving.restore_centroids(table), names)
        if header["kind"] == "centroids":
            return centroids
        scatter = Scatter(centroids, q=float(header["q"]))
        scatter._sums = saving.restore_scatter(table, scatter._sums.q)
        return scatter
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} does not follow the format of a saved tally: {error}") from error


def tally_entries(source: Any) -> list[Any]:
    """Paths, with globs expanded, and tallies that are already loaded."""
    entries: list[Any] = []
    for entry in (
        source if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    ):
        if isinstance(entry, str | os.PathLike):
            path = os.path.expanduser(entry)
            entries += [path] if os.path.exists(path) else sorted(glob.glob(path)) or [path]
        else:
            entries.append(entry)
    if not entries:
        raise InputError("There is no tally to merge.")
    return entries


def named_tallies(entries: Iterable[Any]) -> Iterator[tuple[str, LogCounts]]:
    """One at a time, so that a year of days is never in memory at once."""
    for number, entry in enumerate(entries, 1):
        name, tally = (entry, load(entry)) if isinstance(entry, str) else (f"tally {number}", entry)
        if not isinstance(tally, LogTally):
            raise InputError(f"{name} is a {type(tally).__name__}, not a tally saved by score.")
        yield name, tally._counts
