"""Parse the options that list cells: `--labels`, `--missing` and `--map`."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from crosstally._encoding.columns import as_column, encode
from crosstally._encoding.labels import Label
from crosstally._errors import InputError, shown

MOST_LABELS = 300_000
_IS_RANGE = re.compile(r"\s*([+-]?[0-9]{1,30})\s*\.\.\s*([+-]?[0-9]{1,30})\s*").fullmatch


def parse_list_option(option: Any, read: Callable[[Any], Label], flag: str) -> tuple[Label, ...]:
    """Parse --labels or --missing: a list, or text such as `0..3` or `none,partial,full`."""
    if not isinstance(option, str):
        option = option if isinstance(option, Iterable) or flag == "--labels" else [option]
        return tuple(map(read, encode(as_column(option, flag.strip("-"))).tolist()))
    listed: list[Label] = []
    for entry in option.split(","):
        values: Iterable[Any] = [entry]
        if not entry.strip():
            raise InputError(f"{flag} {shown(option)} has an empty entry.")
        if ends := _IS_RANGE(entry):
            first, last = map(int, ends.groups())
            if not 0 <= last - first < MOST_LABELS:
                raise InputError(
                    f"{flag} {entry} must run upwards, over at most {MOST_LABELS:,} labels."
                )
            values = range(first, last + 1)
        listed.extend(map(read, values))
    return tuple(listed)


def parse_map_option(mapping: Any, read: Callable[[Any], Label]) -> tuple[tuple[Label, Label], ...]:
    """Parse --map: a mapping, or text such as `Tie=0,A=1`."""
    if isinstance(mapping, Mapping):
        written: list[Any] = list(mapping.items())
    else:
        entries = mapping.split(",") if isinstance(mapping, str) else list(mapping or ())
        written = [
            entry if isinstance(entry, list | tuple) else str(entry).rsplit("=", 1)
            for entry in entries
        ]
        if malformed := [
            entry for entry, pair in zip(entries, written, strict=True) if len(pair) != 2
        ]:
            raise InputError(f"--map takes OLD=NEW, not {shown(malformed[0])}.")
    pairs: dict[str, tuple[Label, Label]] = {}
    for old, new in written:
        pair = read(old), read(new)
        if pairs.setdefault(repr(pair[0]), pair) != pair:
            raise InputError(f"--map gives {shown(pair[0])} two different labels.")
    return tuple(pair for _, pair in sorted(pairs.items()))
