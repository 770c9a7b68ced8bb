"""Find a delimited file's header and separator, from the names that the user asked for."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crosstally._errors import InputError
from crosstally._logs.names import matching

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Header(NamedTuple):
    names: list[str]
    separator: str
    end: int  # How many bytes the header and any title above it take.

    @property
    def is_spaced(self) -> bool:
        """Whether a space follows each separator, and so is no part of a cell."""
        return len(self.names) > 1 and all(name.startswith(" ") for name in self.names[1:])


def find_header(head: str, wanted: Sequence[str], origin: str) -> Header:
    """The first of the opening rows that has the most of the wanted names."""
    lines = [line[0] for _, line in zip(range(_LINES_SEARCHED), _LINE.finditer(head), strict=False)]
    best, best_score = None, (0, 0)
    usual: Counter[tuple[str, int]] = Counter()
    candidates = []
    for at, header in _candidates(lines):
        score = sum(bool(matching(name, header.names)) for name in wanted), -at
        if score[0] == len(wanted):
            return header
        if score > best_score:
            best, best_score = header, score
        candidates.append(header)
        usual[header.separator, len(header.names)] += len(header.names) > 1
    if not candidates:
        raise InputError(f"{origin} is empty.")
    # With nothing to go by, a row of the usual width gives the best message about a missing name.
    return best or max(candidates, key=lambda row: usual[row.separator, len(row.names)])


def _candidates(lines: list[str]) -> Iterator[tuple[int, Header]]:
    for at, line in enumerate(lines):
        if not line.strip(_SEPARATORS + ' "\r\n'):
            continue
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            reader = csv.reader(lines[at:], delimiter=separator)
            try:
                names = next(reader)
            except csv.Error:
                continue
            end = sum(len(taken.encode()) for taken in lines[: at + reader.line_num])
            yield at, Header(names, separator, end)
