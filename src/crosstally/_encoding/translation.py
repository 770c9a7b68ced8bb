"""What a cell means once `--missing`, `--map` and the options for spelling are applied."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crosstally._arrays import Floats, Mask
from crosstally._encoding.cells import (
    BLANKS,
    MISSING,
    SINGLE_PRECISION,
    numbers_in,
    read_cell,
)
from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import encode
from crosstally._encoding.keys import key_text
from crosstally._encoding.labels import Label, NotALabel
from crosstally._encoding.separators import Separators, comma_advice
from crosstally._encoding.spelling import FOLDED_AWAY, folded_spelling
from crosstally._errors import InputError, shown

_MISSING_SPELLINGS = {folded_spelling(text): text for text in sorted(MISSING)}
_NO_SEPARATORS = Separators()


@dataclass(frozen=True)
class Translation:
    """The first step in reading a cell, whether as a label or as a number.

    Each field is the option of the same name. A cell that is listed in `missing` becomes "".
    """

    labels: tuple[Label, ...] | None = None  # With `ignore_case`, text takes their spelling.
    map: tuple[tuple[Label, Label], ...] = ()  # Pairs of (old, new).
    missing: tuple[Label, ...] = ()
    as_text: bool = False
    ignore_case: bool = False
    separators: Separators = _NO_SEPARATORS

    def cell(self, value: Any) -> Label:
        """Read a value as a number, a boolean or text, before --missing and --map."""
        if self.as_text:
            cell: Label = key_text(value if isinstance(value, str) else read_cell(value)).strip()
        elif isinstance(cell := read_cell(value), str):
            cell = self.separators.read(cell)
        return self._respelled(cell) if self.ignore_case and isinstance(cell, str) else cell

    def option_cell(self, value: Any) -> Label:
        """Read a value that is given in an option, as a cell would be read."""
        try:
            return self.cell(value)
        except NotALabel as reason:
            raise InputError(f"{value!r} {reason}") from None

    def translate(self, value: Any) -> tuple[Label, str | None]:
        """Apply --missing and --map. Also return the repr of the --map key that matched, if any."""
        cell = self.cell(value)
        if isinstance(value, float | np.floating) and abs(float(value)) * SINGLE_PRECISION >= 1:
            # A float this large only comes close to a code such as 99999999 or 1e30.
            with np.errstate(over="ignore"):
                cell = next(
                    (code for code in self._named_numbers if type(value)(code) == value), cell
                )
        if typed_key(cell) in self._missing_keys:
            cell = ""
        if typed_key(cell) in self._mapping:
            return self._mapping[typed_key(cell)], repr(cell)
        return cell, None

    def check_text(self, cell: str, allowed: frozenset[Label] | None = None) -> dict[str, Label]:
        """Refuse text that was probably meant as something else, whatever `invalid` says.

        Returns the numbers that it might be, if it has a comma and one of them is `allowed`.
        """
        if self.as_text:
            return {}
        key = self._near_map_keys.get(folded_spelling(cell)) if self.map else None
        if key and cell not in self._map_targets:
            raise NotALabel(
                f"differs from {shown(key)} in --map only in {FOLDED_AWAY}. Match them with "
                "--ignore-case, or give it an entry of its own in --map."
            )
        readings = self.separators.readings(cell)
        if allowed is not None and allowed.isdisjoint(readings.values()):
            return {}
        # Dropping every 2,5 of a column would leave only its whole numbers.
        if readings and "--thousands" not in readings:
            raise NotALabel(comma_advice(readings))
        return readings

    def numbers(self, column: Any) -> Floats:
        """An Arrow column after `missing` and `map`, with NaN wherever a cell is not a number."""
        numbers = numbers_in(column)
        needs_parsing = np.isnan(numbers) | self.names_any_of(numbers)
        if not needs_parsing.any():
            return numbers
        cells = encode(column.filter(needs_parsing)).compact()
        translated = [self.translate(value)[0] for value in cells.listed()]
        numbers = numbers.astype(np.float64)
        numbers[needs_parsing] = floats_or_nan(translated)[cells.codes]
        return numbers

    def blanks(self, column: Any) -> Mask:
        """Which cells are missing. The column may be `Coded` already."""
        if not isinstance(column, Coded) and len(column):
            numbers = numbers_in(column)
            needs_parsing = np.isnan(numbers) | self.names_any_of(numbers)
            needs_parsing[needs_parsing] = self.blanks(encode(column.filter(needs_parsing)))
            return needs_parsing
        cells = encode(column).compact()
        is_blank = [self.translate(value)[0] in BLANKS for value in cells.listed()]
        return np.array(is_blank, np.bool_)[cells.codes]

    def names_any_of(self, numbers: Floats) -> Mask:
        """Which of these numbers `missing` or `map` may change."""
        with np.errstate(over="ignore"):
            return np.isin(numbers, np.array(self._named_numbers, numbers.dtype))

    def _respelled(self, text: str) -> Label:
        """The one spelling that stands for all that --ignore-case joins."""
        if text in self._declared_labels:
            return text
        folded = folded_spelling(text)
        if folded in self._declared_spellings:
            return self._declared_spellings[folded] or text
        if folded in _MISSING_SPELLINGS:
            return _MISSING_SPELLINGS[folded]
        return folded if self.as_text else read_cell(folded)

    @cached_property
    def _mapping(self) -> dict[tuple[bool, Label], Label]:
        return {typed_key(old): new for old, new in self.map}

    @cached_property
    def _missing_keys(self) -> frozenset[tuple[bool, Label]]:
        return frozenset(map(typed_key, self.missing))

    @cached_property
    def _named_numbers(self) -> list[Label]:
        return [cell for cell in (*dict(self.map), *self.missing) if not isinstance(cell, str)]

    @cached_property
    def _declared_spellings(self) -> dict[str, str | None]:
        """Labels by their folded spelling, with None where several have the same."""
        texts = [label for label in self.labels or () if isinstance(label, str)]
        counts = Counter(map(folded_spelling, texts))
        return {
            key: text if counts[key] == 1 else None
            for key, text in by_folded_spelling(texts).items()
        }

    @cached_property
    def _near_map_keys(self) -> dict[str, str]:
        return by_folded_spelling(old for old, _ in self.map)

    @cached_property
    def _map_targets(self) -> frozenset[Label]:
        return frozenset(new for _, new in self.map)

    @cached_property
    def _declared_labels(self) -> frozenset[Label]:
        return frozenset(self.labels or ())


def by_folded_spelling(labels: Iterable[Label]) -> dict[str, str]:
    return {folded_spelling(label): label for label in labels if isinstance(label, str)}


def floats_or_nan(cells: Iterable[Label]) -> Floats:
    return np.array([math.nan if isinstance(cell, str) else float(cell) for cell in cells])


def typed_key(label: Label) -> tuple[bool, Label]:
    """A dictionary key under which True differs from 1."""
    return type(label) is bool, label
