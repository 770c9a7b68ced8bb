"""Match the column names that users type to those that a source has."""

import fnmatch
import unicodedata
from collections.abc import Iterable, Sequence

from crosstally._errors import InputError, listing, shown, suggestion


class MissingColumn(InputError):
    """A part lacks a column, which another part of the same log may have."""

    column: str
    origin: str


def folded(name: str) -> str:
    """Normalise a name for comparison: no case, and no spaces or quotes around it."""
    return unicodedata.normalize("NFC", name).strip().strip('"').casefold()


def find_column(wanted: str, names: Sequence[str], origin: str, hint: str = "") -> int:
    """The position of the one column that `wanted` matches. None, or several, is an error."""
    positions = matches(wanted, names)
    if not positions:
        error = MissingColumn(
            f"{origin} has no column {shown(wanted)}. {suggestion(wanted, names)}{hint}"
        )
        error.column, error.origin = wanted, origin
        raise error
    if len(positions) > 1:
        raise InputError(
            f"{origin} has more than one column named {shown(wanted)}: "
            f"{listing(names[at] for at in positions)}. Rename all but one."
        )
    return positions[0]


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """The positions of the names equal to `wanted`, or else of those equal but for case."""
    exact = [at for at, name in enumerate(names) if name.strip() == wanted.strip()]
    target = folded(wanted)
    return exact or [at for at, name in enumerate(names) if folded(name) == target]


def is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    """The columns that a name or a glob stands for."""
    if matches(pattern, names):
        return [pattern]
    if not is_pattern(pattern):
        return []
    exact = [name.strip() for name in names if fnmatch.fnmatchcase(name.strip(), pattern)]
    target = folded(pattern)
    return exact or [folded(name) for name in names if fnmatch.fnmatchcase(folded(name), target)]


def expand(patterns: Iterable[str], names: Sequence[str], flag: str) -> tuple[str, ...]:
    """The columns that some names and globs stand for, each once however it is spelled."""
    columns: dict[tuple[int, ...], str] = {}
    for pattern in patterns:
        if not (matched := matching(pattern, names)):
            raise InputError(
                f"No column matches {flag} {shown(pattern)}. {suggestion(pattern, names)} For a "
                "text file with no header or another separator, use --columns or --separator."
            )
        for name in matched:
            columns.setdefault(tuple(matches(name, names)), name)
    return tuple(columns.values())
