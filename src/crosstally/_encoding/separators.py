"""Numbers that are written with a decimal comma, or with marks between groups of digits."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crosstally._encoding.cells import MISSING, decimal_comma, read_cell
from crosstally._encoding.labels import Label
from crosstally._errors import InputError, listing, shown
from crosstally._options import CellOptions

# As patterns. Spreadsheets write a no-break space, and a typographic apostrophe.
_THOUSANDS_MARKS = {",": ",", ".": r"\.", " ": "[ \xa0\u202f]", "'": "['\u2019]", "_": "_"}
_GROUPED = r"[+-]?[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+(?:{point}[0-9]+)?"
_HAS_THOUSANDS_COMMAS = re.compile(_GROUPED.format(mark=",", point=r"\.")).fullmatch


@dataclass(frozen=True)
class Separators:
    """What `--decimal` and `--thousands` say. None stands for an option that was not given."""

    decimal: str | None = None
    thousands: str | None = None

    @classmethod
    def from_options(cls, options: CellOptions) -> "Separators":
        decimal, thousands = options.decimal, options.thousands
        if thousands not in (None, *_THOUSANDS_MARKS):
            raise InputError(
                f"--thousands must be one of {listing(_THOUSANDS_MARKS)}, not {shown(thousands)}."
            )
        if thousands is not None and thousands == decimal:
            raise InputError("--thousands must differ from --decimal.")
        if thousands == "." and decimal is None:
            raise InputError("--thousands '.' needs --decimal ','.")
        return cls(decimal, thousands)

    def read(self, text: str) -> Label:
        """The number that the text is with these separators, or else the text."""
        if self.thousands and self._is_grouped(text):
            digits = re.sub(_THOUSANDS_MARKS[self.thousands], "", text)
            return read_cell(digits.replace(",", "."))
        if self.decimal == "," and (number := decimal_comma(text)) is not None:
            return number
        return text

    def readings(self, cell: Any) -> dict[str, Label]:
        """The numbers that a cell with a comma might be, by the option that would say so."""
        if not isinstance(cell, str) or "," not in cell or self.decimal or self.thousands == ",":
            return {}
        readings = {}
        if (number := decimal_comma(cell)) is not None:
            readings["--decimal"] = number
        if _HAS_THOUSANDS_COMMAS(cell.strip()):
            readings["--thousands"] = read_cell(cell.replace(",", ""))
        return readings

    def check_column(self, cells: Iterable[Any]) -> None:
        """Refuse distinct cells that all have commas. They are a notation, not stray answers."""
        with_commas = []
        for cell in cells:
            if self.readings(cell):
                with_commas.append(cell)
            elif read_cell(cell) not in MISSING:
                return
        if len(with_commas) > 1:
            raise InputError(
                f"A column holds only numbers with commas, such as {listing(with_commas, 3)}. "
                f"The first {comma_advice(self.readings(with_commas[0]))}"
            )

    @cached_property
    def _is_grouped(self) -> Any:
        mark = _THOUSANDS_MARKS[self.thousands or ","]
        point = "," if self.decimal == "," else r"\."
        return re.compile(_GROUPED.format(mark=mark, point=point)).fullmatch


def comma_advice(readings: Mapping[str, Label]) -> str:
    """The end of a message about a cell that has these readings."""
    ways = ", or as ".join(f"{number} with {flag} ','" for flag, number in readings.items())
    if "--thousands" not in readings:
        return f"has a decimal comma. Read it as {ways}. If it is no number, say --decimal '.'."
    kind = "a decimal comma or a thousands mark" if len(readings) > 1 else "thousands marks"
    return f"has {kind}. Read it as {ways}."
