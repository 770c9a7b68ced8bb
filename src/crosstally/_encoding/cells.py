"""What a cell of a log says, whichever format it comes from."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._arrays import Array, Floats
from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.coded import coded_text, text_buffers
from crosstally._encoding.labels import Label, plain
from crosstally._kernels.text import parse_decimals

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?"
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_HAS_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+([eE][+-]?[0-9]+)?").fullmatch
# Programs that write a number with an exponent give it a sign or a point.
_HAS_BARE_EXPONENT = re.compile(r"[0-9]+[eE][0-9]+").fullmatch
SINGLE_PRECISION = 2.0**-24  # The largest relative error of rounding to float32.
UNCALCULATED = "#UNCALCULATED!"  # Stands for a formula whose value a workbook does not hold.
# These are never a blank that someone left on purpose.
FORMULA_ERRORS = frozenset(
    [UNCALCULATED, "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"]
)
MISSING = FORMULA_ERRORS | frozenset(
    ["", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "NULL", "Null", "null", "\\N", "<NA>"]
)
BLANKS = MISSING - FORMULA_ERRORS
# In a column of text, this noncharacter starts a cell that was a list or an object.
NESTED = "\ufdd0"
_BOOLEANS = {"true": True, "false": False}
_FEW_TEXTS = 1000  # Up to this many texts are as quick to parse one by one.


def read_cell(value: Any) -> Label:
    """Read a value as a number, a boolean or trimmed text, alike in every file format."""
    if not isinstance(value, str):
        if value is None:
            return ""
        if isinstance(value, float | np.floating) and not math.isfinite(value):
            return "NaN" if math.isnan(value) else str(value)
        label = plain(value)
        return "" if label is None else label
    if value.isdigit() and value.isascii() and len(value) < 20:
        return int(value)  # The usual cell, spared the patterns below.
    text = value.removeprefix(NESTED).strip()
    bare = text[1:-1].strip() if len(text) > 2 and text[0] == text[-1] == '"' else text
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        bare = "".join(str(unicodedata.decimal(sign, sign)) for sign in bare).replace("−", "-")
    if _IS_NUMBER(bare) and math.isfinite(float(bare)):
        # Only a decimal keeps every digit of a long whole number.
        exact = Decimal(bare)
        return int(exact) if exact == int(exact) else read_cell(float(exact))
    return _BOOLEANS.get(text.lower(), text)


def code_spelling(value: Any, number: int) -> str:
    """How a whole number is written, if that may be a code such as 0117 or 1E3. Otherwise empty."""
    text = value.strip().strip(' "').lstrip("+-") if isinstance(value, str) else ""
    if _HAS_BARE_EXPONENT(text):
        sign = "-" if number < 0 else ""
        return sign + text.upper()
    digits = text.partition(".")[0]
    return padded(number, len(digits) - max(len(digits.lstrip("0")), 1))


def padded(number: int, zeros: int) -> str:
    """Write the number with `zeros` leading zeros. Return "" if there are none."""
    return f"{number:0{len(str(number)) + zeros}}" if zeros > 0 else ""


def precision_of(column: Any) -> float:
    """The relative error of an Arrow column's numbers, beyond that of float64."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return SINGLE_PRECISION if kind == pa.float32() else 0.0


def plain_integers(values: Any) -> Array | None:
    """Parse many distinct texts at once. None unless each is an integer, written plainly."""
    if len(values) <= _FEW_TEXTS or not isinstance(values, pa.StringArray | pa.LargeStringArray):
        return None
    is_plain = pc.match_substring_regex(values, "^(0|-?[1-9][0-9]{0,17})$")
    are_plain = pc.all(is_plain, skip_nulls=False).as_py()
    return np.asarray(values.cast(pa.int64())) if are_plain else None


def numbers_in(column: Any) -> Floats:
    """An Arrow column as floats, with NaN wherever a cell is not a number."""
    if pa.types.is_dictionary(column.type):
        numbers = np.append(numbers_in(column.dictionary), np.float32("nan"))
        return numbers[column.indices.cast(pa.int64()).fill_null(-1).to_numpy()]  # type: ignore[no-any-return]
    is_text = column.type in (pa.string(), pa.large_string())
    if is_text and not column.null_count:
        out = np.empty(len(column))
        if parse_decimals(*text_buffers(column), out):  # Most numbers, in a third of Arrow's time.
            return out
    # Arrow is slow to fail on a column of words, and those are few.
    if is_text and len(column) and not _IS_NUMBER(column[0].as_py() or ""):
        return _numbers_among_text(column)
    try:
        floats = column if column.type == pa.float32() else column.cast(pa.float64(), safe=False)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return _numbers_among_text(column) if is_text else np.full(len(column), np.nan)
    return np.asarray(floats.to_numpy(zero_copy_only=False))


def _numbers_among_text(column: Any) -> Array:
    distinct = coded_text(column.fill_null(""))
    text = pc.utf8_trim(distinct.values, ' \t\xa0"')
    is_number = pc.match_substring_regex(text, f"^{_NUMBER}$")
    floats = pc.if_else(is_number, text, None).cast(pa.float64())
    return np.asarray(floats.to_numpy(zero_copy_only=False)).take(distinct.codes)


def decimal_comma(cell: Any) -> Label | None:
    """The number that a cell would be if its comma were a decimal point."""
    if isinstance(cell, str) and _HAS_DECIMAL_COMMA(cell.strip()):
        return read_cell(cell.replace(",", "."))
    return None
