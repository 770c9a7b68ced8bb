"""Add the tallies of separate runs, if they mean the same and count no run twice."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from crosstally._commands.options import flag_of
from crosstally._errors import InputError, shown
from crosstally._tallies.log import LogCells
from crosstally._tallies.running import add_up


def merge_runs(named: Iterable[tuple[str, LogCells]]) -> LogCells:
    return add_up(_checked(named), LogCells.merge)


def _checked(named: Iterable[tuple[str, LogCells]]) -> Iterator[LogCells]:
    holder_of: dict[str, str] = {}
    joins: Counter[str] = Counter()
    completed: set[str] = set()
    first: tuple[str, dict[str, Any]] | None = None
    for name, tally in named:
        options = _comparable(tally)
        first = first or (name, options)
        for keyword in options | first[1]:
            theirs, ours = first[1].get(keyword), options.get(keyword)
            if repr(theirs) != repr(ours):  # 1 and true are equal, but are not the same label.
                raise InputError(
                    f"{first[0]} and {name} differ in {flag_of(keyword)} ({shown(theirs)} and "
                    f"{shown(ours)}). Score one of the logs again with the other's options."
                )
        for run in tally.runs:
            if run in holder_of:
                raise InputError(
                    f"{holder_of[run]} and {name} both hold the same run, {run}, whose rows would "
                    "be counted twice."
                )
            holder_of[run] = name
        for fingerprint, log in dict(tally.inputs).items():
            if fingerprint in holder_of:
                raise InputError(
                    f"{holder_of[fingerprint]} and {name} both hold the rows of {shown(log)}, or "
                    "of a copy of it, which would be counted twice. Leave one of them out."
                )
            holder_of[fingerprint] = name
        joins.update(tally.joined.keys())
        completed.update(tally.completed_joins)
        if any(joins[table] > 1 for table in completed):
            raise InputError(
                f"{name} and an earlier tally took their truths from the same --join file, and "
                "one counts as wrong the truths that the other may answer. Score the logs "
                "together, or save each with --invalid drop."
            )
        yield tally


def _comparable(tally: LogCells) -> dict[str, Any]:
    """The order of the subjects does not matter."""
    options = {
        name: sorted(value) if name in ("predicted", "value", "probability") else value
        for name, value in tally.options.items()
    }
    # The group keys of `compare` end with its ids and its run, so those are compared first.
    return {name: options.get(name) for name in ("id", "run")} | options
