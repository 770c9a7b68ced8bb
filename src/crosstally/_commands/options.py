"""Turn options as users write them into plain values."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from crosstally._encoding.rules import CellRules
from crosstally._errors import InputError, shown
from crosstally._sources.names import expand, is_pattern, matches, matching

# Gives a log's column names. The names that are wanted help to find its header.
ColumnNames = Callable[[Sequence[str]], Sequence[str]]


def names_in(
    option: Any, flag: str, columns: ColumnNames | None = None, *, required: bool = False
) -> tuple[str, ...]:
    """From a list of names, or from one text that has commas between them.

    With `columns`, a comma may also be part of a name.
    """
    if option is None:
        option = ()
    elif isinstance(option, str):
        pieces = option.split(",")
        if columns and len(pieces) > 1:
            wanted = [*pieces, *map(",".join, itertools.pairwise(pieces)), option]
            pieces = _rejoined(pieces, columns(list(filter(str.strip, wanted))))
        option = [name.strip() for name in pieces]
    elif not isinstance(option, Iterable):
        option = [option]
    else:
        option = _listed_names(option, flag)
    names = tuple(dict.fromkeys(map(str, option)))
    if "" in names or (required and not names):
        raise InputError(f"{flag} needs a name, but has an empty one.")
    return names


def _listed_names(option: Iterable[Any], flag: str) -> list[Any]:
    """Refuse data in the place of names. A mapping or a table would be read as its keys."""
    if not isinstance(option, Mapping) and len(getattr(option, "shape", (0,))) == 1:
        items = list(option)
        are_texts = all(isinstance(item, str) for item in items)
        if not hasattr(option, "__array__"):
            are_names = are_texts or (_are_scalars(items) and len(set(items)) == len(items))
        else:
            # A frame's `columns`, or a selection from them, may be an array or a pandas Index.
            is_index = hasattr(option, "get_loc")
            is_series = hasattr(option, "to_frame") and not is_index
            are_names = not is_series and (are_texts or is_index) and len(set(items)) == len(items)
        if are_names:
            return items
    raise InputError(
        f"{flag} takes names, but this {type(option).__name__} holds data. Put the data into the "
        "log, which may be a dict of columns, and name its columns here."
    )


def _are_scalars(items: list[Any]) -> bool:
    return all(isinstance(item, str) or not isinstance(item, Iterable) for item in items)


def _rejoined(pieces: list[str], names: Sequence[str]) -> list[str]:
    if all(matching(piece.strip(), names) for piece in pieces):
        return pieces
    joined = []
    while pieces:
        fits = (n for n in range(len(pieces), 1, -1) if matches(",".join(pieces[:n]), names))
        count = next(fits, 1)
        joined.append(",".join(pieces[:count]))
        pieces = pieces[count:]
    return joined


def header_names(option: Any, flag: str) -> tuple[str, ...]:
    """A name for each column of a file. Those that are not used may repeat."""
    if option is None:
        return ()
    names = option.split(",") if isinstance(option, str) else option
    if isinstance(names, Mapping) or not isinstance(names, Iterable):
        raise InputError(f"{flag} takes column names, not {shown(option)}.")
    return tuple(str(name).strip() for name in names)


def one_name(option: Any, flag: str) -> str | None:
    if option is None:
        return None
    if isinstance(option, list | tuple) and len(option) == 1:
        option = option[0]
    if not isinstance(option, str | int) or option == "":
        raise InputError(f"{flag} takes one column name, not {shown(option)}.")
    return str(option)


def flag_of(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


class GivenOptions:
    """What a kind reads its options from. A saved tally has no `columns`, and no globs."""

    def __init__(self, options: Mapping[str, Any], columns: ColumnNames | None) -> None:
        self.get, self._columns = options.get, columns
        self.rules = CellRules.from_options(options)

    def name(self, keyword: str) -> str:
        return one_name(self._required(keyword), flag_of(keyword)) or ""

    def optional_name(self, keyword: str) -> str | None:
        return one_name(self.get(keyword), flag_of(keyword))

    def names(self, keyword: str) -> tuple[str, ...]:
        return names_in(self._required(keyword), flag_of(keyword), self._columns, required=True)

    def expanded(self, keyword: str) -> tuple[str, ...]:
        globs = self.names(keyword)
        if not self._columns:
            return globs
        known = self._columns(globs)
        # A plain name may be a field that occurs late in a file. If it is not, the reader says so.
        late = [name for name in globs if not is_pattern(name) and not matches(name, known)]
        columns = expand(globs, [*known, *late], flag_of(keyword))
        for role in ("by", "subgroup", "unit", "weight", "on"):
            for name in names_in(self.get(role), flag_of(role), self._columns):
                if matches(name, columns):
                    raise InputError(
                        f"Column {shown(name)} matches {flag_of(keyword)}, but is also in "
                        f"{flag_of(role)}. Narrow the pattern."
                    )
        return columns

    def _required(self, keyword: str) -> Any:
        if (option := self.get(keyword)) is None:
            raise InputError(f"{flag_of(keyword)} is needed too.")
        return option
