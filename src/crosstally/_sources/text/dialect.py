"""How a user says that their text files are written."""

import codecs
import numbers
from dataclasses import dataclass
from typing import Any

from crosstally._encoding.labels import Label
from crosstally._errors import InputError, shown
from crosstally._kernels.text import NO_BYTE
from crosstally._options import CellOptions, ReadOptions

BLANKS = " "  # As a separator, it stands for any run of spaces and tabs.
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": BLANKS}


@dataclass(frozen=True)
class Dialect:
    encoding: str | None = None
    columns: tuple[str, ...] = ()  # The names, for a file with no header.
    separator: str | None = None  # None if the header should tell.
    quote: str | None = '"'
    escape: str | None = None
    decimal: str = "."
    records: str | None = None  # The list that holds the rows of a JSON document.
    sheet: str | None = None
    thousands: str | None = None
    header_rows: int | None = None  # None if the user has not said.
    last_row: str | None = None
    invalid: str = "error"
    is_quote_stated: bool = False  # Whether the user has said that quotes really are quotes.
    is_joined: bool = False
    has_join: bool = False  # The options then serve two sources.
    has_several_files: bool = False
    truth: str | None = None
    labels: frozenset[Label] = frozenset()  # A declared label is no title of a row of totals.

    @classmethod
    def from_options(
        cls, options: ReadOptions, cells: CellOptions, columns: tuple[str, ...]
    ) -> "Dialect":
        _check_encoding(options.encoding)
        separator, quote, decimal = options.separator, options.quote, cells.decimal
        separator = _character(
            _SEPARATOR_WORDS.get(str(separator), separator), "separator", "tab or space"
        )
        quote = None if quote == "none" else _character(quote, "quote", "none") or '"'
        escape = _character(options.escape, "escape")
        if decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {shown(decimal)}.")
        if escape == quote:
            escape = None  # A doubled quote is always understood.
        if separator is not None and separator in (quote, escape):
            raise InputError("--separator must differ from --quote and --escape.")
        header_rows, last_row = options.header_rows, options.last_row
        if header_rows is not None and (
            not isinstance(header_rows, numbers.Integral)
            or int(header_rows) < (0 if columns else 1)
        ):
            raise InputError(
                f"--header-rows must be a whole number of at least 1, not {shown(header_rows)}. "
                "For a file with no header, use --columns."
            )
        if last_row not in (None, "totals", "data"):
            raise InputError(f"--last-row must be 'totals' or 'data', not {shown(last_row)}.")
        return cls(
            encoding=options.encoding,
            columns=columns,
            separator=separator,
            quote=quote,
            escape=escape,
            decimal=decimal or ".",
            records=options.records,
            sheet=None if options.sheet is None else str(options.sheet),
            thousands=cells.thousands,
            header_rows=None if header_rows is None else int(header_rows),
            last_row=last_row,
            invalid=cells.invalid,
            is_quote_stated=options.quote is not None,
            has_join=options.join is not None,
        )

    def refuse_unused(self, origin: str, *, has_sheets: bool, has_lines: bool) -> None:
        """An option that picks rows must not be ignored. `has_lines` is for CSV and sheets."""
        if self.has_join:
            return  # The option may be meant for the other source.
        if self.sheet is not None and not has_sheets:
            raise InputError(f"--sheet is for Excel workbooks, but {origin} has none. Remove it.")
        skips = {
            "--last-row": self.last_row == "totals",
            "--header-rows": (self.header_rows or 0) > 1,
        }
        for flag, is_given in skips.items():
            if is_given and not has_lines:
                raise InputError(
                    f"{flag} is for CSV files and sheets, but {origin} has none. Leave rows out "
                    "with --where."
                )

    @property
    def columns_flag(self) -> str:
        """The option that gives `columns`, for messages."""
        return "--join-columns" if self.is_joined else "--columns"

    @property
    def marks(self) -> tuple[int, int]:
        """The quote and the escape, as kernels take them."""
        return ord(self.quote) if self.quote else NO_BYTE, ord(
            self.escape
        ) if self.escape else NO_BYTE

    def csv_options(self, separator: str) -> dict[str, Any]:
        """For Python's `csv.reader`."""
        return {"delimiter": separator, "quotechar": self.quote, "escapechar": self.escape}


def _character(value: Any, name: str, words: str = "") -> str | None:
    if value is None:
        return None
    if isinstance(value, str) and len(value) == 1 and value.isascii() and value not in "\r\n\0":
        return value
    others = f", or {words}" if words else ""
    raise InputError(f"--{name} must be one ASCII character{others}, not {shown(value)}.")


def _check_encoding(encoding: str | None) -> None:
    try:
        if encoding is not None:
            "".encode(codecs.lookup(encoding).name)
    except (LookupError, TypeError):
        raise InputError(f"--encoding {shown(encoding)} is not a known text encoding.") from None
