"""Add the tallies of separate runs, if they mean the same and count no run twice."""

from collections.abc import Iterable, Iterator
from typing import Any

from crosstally._errors import InputError, shown
from crosstally._tallies.log import LogCounts
from crosstally._tallies.running import add_up


def merge_runs(named: Iterable[tuple[str, LogCounts]]) -> LogCounts:
    return add_up(_checked(named), LogCounts.merge)


def _checked(named: Iterable[tuple[str, LogCounts]]) -> Iterator[LogCounts]:
    holder_of: dict[str, str] = {}
    first: tuple[str, dict[str, Any]] | None = None
    for name, tally in named:
        first = first or (name, tally.plan.choices)
        for option, value in tally.plan.choices.items():
            if repr(value) != repr(first[1][option]):
                flag = option.replace("_", "-")
                raise InputError(
                    f"{first[0]} and {name} differ in --{flag}: {shown(first[1][option])} and "
                    f"{shown(value)}. Score one of the logs again with the other's options."
                )
        for run in tally.runs:
            if run in holder_of:
                raise InputError(
                    f"{holder_of[run]} and {name} both hold the same run, {run}, whose rows would "
                    "be counted twice."
                )
            holder_of[run] = name
        yield tally
