"""Notice a JSON Lines field that matches a glob of columns, but came too late to be listed.

The kernel gives the span of each known field. An object that is longer than its known fields
account for may have another, and only such rows are parsed.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from crosstally._arrays import Array, Codes, Mask
from crosstally._errors import InputError, listing, shown
from crosstally._sources.fields import Path, name_of
from crosstally._sources.names import folded, matches, matching

_PUNCTUATION = len('"":,')
# That of "a":1, less one, since a blank after the closing brace may pass for one after a comma.
_SHORTEST_ENTRY = 5
# Where keys are data, there is no end to them, and each would slow the kernel down.
_MOST_PATHS = 4096
_PLACEHOLDER = ""


def with_placeholder(entries: dict[str, object]) -> dict[str, object]:
    """An empty object is no field, but its key takes room in a row, so it must become known."""
    return entries or {_PLACEHOLDER: None}


class GlobWatch:
    """`globs` gives, for each pattern, the fields that the file was said to have."""

    def __init__(self, globs: Mapping[str, Sequence[str]], columns: Sequence[str]) -> None:
        self._globs, self._columns = globs, columns
        self._starts = [folded(re.split(r"[*?\[]", glob)[0]) for glob in globs]
        self._seen: set[Path] = set()
        # The objects that could hold a match, and their known fields. It is replaced, never
        # changed, since threads share it.
        self.paths: frozenset[Path] = frozenset()

    def may_hold_match(self, path: Path) -> bool:
        name = folded(name_of(path)) + "." if path else ""
        return any(name.startswith(start) or start.startswith(name) for start in self._starts)

    def check(self, fields: Iterable[Path], origin: str) -> None:
        """Refuse the fields that should have been listed, and remember the others."""
        new = [path for path in fields if path not in self._seen]
        names = (name_of(path) for path in new if path[-1] != _PLACEHOLDER)
        unread = [name for name in names if not matches(name, self._columns)]
        for glob, listed in self._globs.items():
            candidates = sorted(set(unread) - set(listed))
            matched = set(map(folded, matching(glob, [*listed, *candidates])))
            if late := [name for name in candidates if folded(name) in matched]:
                raise InputError(
                    f"{origin} has fields that match {shown(glob)} but are not in its first "
                    f"megabyte, where patterns are matched: {listing(late)}. Name them beside the "
                    f"pattern, as in {shown(','.join([glob, *late[:3]]))}, in the option that has "
                    "it, such as --raters or --features."
                )
        if len(self.paths) < _MOST_PATHS:
            self._seen.update(new)
            self.paths |= {
                path[: depth + 1]
                for path in new
                for depth, step in enumerate(path)
                if isinstance(step, str) and self.may_hold_match(path[:depth])
            }


def may_have_other_keys(
    data: Array, starts: Codes, ends: Codes, node: int, children: Mapping[int, int]
) -> Mask:
    """For each row, whether the node is an object with room for a key beside its children.

    `children` gives the length of each child node's key.
    """
    is_object: Mask = (data.take(starts[node]) == ord("{")) & (ends[node] > 0)
    if not is_object.any():
        return is_object
    spare = ends[node] - starts[node] - 1
    for child, key_length in children.items():
        start, end = starts[child], ends[child]
        length = end - start + (key_length + _PUNCTUATION)
        length += data.take(start - 1) == ord(" ")
        length += data[1:].take(end) == ord(" ")
        np.subtract(spare, length, out=spare, where=end > 0)
    has_room: Mask = spare >= _SHORTEST_ENTRY
    return is_object & has_room
