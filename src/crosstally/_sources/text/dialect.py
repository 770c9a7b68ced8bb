"""How a user says that their text files are written."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from crosstally._encoding.labels import Label
from crosstally._errors import InputError, shown
from crosstally._kernels.text import NO_BYTE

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
    is_joined: bool = False
    # These tell a last row of data from one of totals.
    truth: str | None = None
    labels: frozenset[Label] = frozenset()

    @classmethod
    def from_options(cls, options: Mapping[str, Any], columns: tuple[str, ...]) -> "Dialect":
        _check_encoding(options["encoding"])
        separator, quote, decimal = options["separator"], options["quote"], options["decimal"]
        separator = _character(
            _SEPARATOR_WORDS.get(separator, separator), "separator", "tab or space"
        )
        quote = None if quote == "none" else _character(quote, "quote", "none") or '"'
        escape = _character(options["escape"], "escape")
        if decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {shown(decimal)}.")
        if escape == quote:
            escape = None  # A doubled quote is always understood.
        if separator is not None and separator in (quote, escape):
            raise InputError("--separator must differ from --quote and --escape.")
        return cls(
            options["encoding"],
            columns,
            separator,
            quote,
            escape,
            decimal or ".",
            options["records"],
            None if options["sheet"] is None else str(options["sheet"]),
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
