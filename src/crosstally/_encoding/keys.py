"""Group, unit and join cells, which are always text."""

import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._arrays import Array, Codes
from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.cells import NESTED, numbers_in
from crosstally._encoding.coded import Coded, coded_text, take_values, text_buffers
from crosstally._encoding.columns import encode
from crosstally._encoding.key_rules import DEFAULT_KEY_RULES, KeyRules, text_bytes
from crosstally._errors import InputError, shown
from crosstally._kernels.numbering import recoded
from crosstally._kernels.strings import sorting_words
from crosstally._kernels.text import natural_keys

_TEXT = pa.string()


def key_text(value: Any) -> str:
    """A typed value as it would be typed in a text file, without surrounding spaces."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.removeprefix(NESTED).strip())
    if hasattr(value, "as_integer_ratio") and abs(value) != np.inf and value == int(value):
        return str(int(value))
    return str(value)


def as_keys(column: Coded, name: str) -> Coded:
    """The column with distinct, trimmed Arrow text for its values."""
    text = _as_text(column, name)
    return _with_texts(text, text.values)


def encode_keys(
    column: Any, name: str, rules: KeyRules = DEFAULT_KEY_RULES, *, is_identifier: bool = False
) -> Coded:
    """An Arrow column as distinct keys. Integers stay as they are, since they count faster so.

    A missing identifier, such as NA, becomes the empty key.
    """
    keys = encode(column)
    if keys.values is None:
        return keys
    is_text = isinstance(keys.values, pa.Array) and column.type == keys.values.type == _TEXT
    if is_text and not column.null_count and _is_ascii(keys.values):
        texts = _trimmed(keys.values)  # Encoding has made them distinct.
    else:
        keys = as_keys(keys, name)
        texts = keys.values
    if is_identifier and (is_missing := rules.are_missing(texts)).any():
        texts = pc.if_else(is_missing, "", texts)
    texts = rules.normalized(texts)
    return keys if texts is keys.values else _with_texts(keys, texts)


def normalized_keys(keys: Coded, rules: KeyRules) -> Coded:
    """Merge the keys that the rules treat as the same."""
    texts = rules.normalized(keys.values)
    return keys if texts is keys.values else _with_texts(keys, texts)


def _with_texts(column: Coded, texts: Any) -> Coded:
    """The column with these texts in place of its values. Equal texts share a code."""
    distinct = coded_text(texts)
    if len(distinct.values) == len(texts):
        return Coded(column.codes, texts)
    return Coded(distinct.codes.take(column.codes), distinct.values)


def integers_as_keys(column: Coded) -> Coded:
    """Convert integer keys, which `encode_keys` leaves as they are, to text."""
    return _as_text(column, "") if column.values is None else column


def key_texts(column: Any, name: str, rules: KeyRules = DEFAULT_KEY_RULES) -> Any:
    """Return one normalized Arrow text for each row. This suits keys that are mostly distinct."""
    if pa.types.is_integer(column.type):
        return column.cast(_TEXT).fill_null("")
    if _casts_as_typed(column.type) and _is_ascii(column):
        return rules.normalized(_trimmed(column.fill_null("") if column.null_count else column))
    keys = _as_text(encode(column), name)
    return rules.normalized(keys.values).take(keys.codes)


def _is_ascii(text: Any) -> bool:
    return bool(text_bytes(text).max(initial=0) < 128)


def _trimmed(text: Any) -> Any:
    """Trim ASCII white space. Return the same array if there is none."""
    if text_bytes(text).min(initial=255) > ord(" "):
        return text
    trimmed = pc.ascii_trim_whitespace(text)
    return text if len(text_bytes(trimmed)) == len(text_bytes(text)) else trimmed


def _as_text(column: Coded, name: str) -> Coded:
    # A dictionary that is no longer than the column is cheaper to convert than to thin out.
    is_short = isinstance(column.values, pa.Array) and len(column.values) <= len(column)
    compact = column if is_short else column.compact()
    values = compact.values
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
        values = pa.array(values)
    if isinstance(values, pa.Array) and _casts_as_typed(values.type):
        text = values if values.type == _TEXT else values.cast(_TEXT)
        text = text.fill_null("") if text.null_count else text
        if _is_ascii(text):
            return Coded(compact.codes, _trimmed(text))
    listed = compact.listed()
    if odd := [value for value in listed if isinstance(value, list | tuple | dict | bytes)]:
        raise InputError(f"Column {shown(name)} holds {shown(odd[0])}, which cannot be a key.")
    return Coded(compact.codes, pa.array(map(key_text, listed), _TEXT))


def in_natural_order(
    column: Coded, name: str = "", rules: KeyRules | None = None, *, is_id: bool = False
) -> Coded:
    """The same keys with distinct values in natural order, so that codes are ranks.

    With `rules`, each key gets one spelling, and names that differ only in case are refused. Ids
    may differ so, as those in base64 do.
    """
    distinct = coded_text(rules.normalized(column.values) if rules else column.values)
    text = distinct.values
    order = _byte_order(*natural_keys(*text_buffers(text)))
    # Signs and decimal points are not digits, so keys that are all numbers go by value.
    if (text_bytes(text) == ord(".")).any() or _has_leading_minus(text):
        values = np.where(pc.equal(text, "").to_numpy(False), -np.inf, numbers_in(text))[order]
        if not np.isnan(values).any():
            order = order[values.argsort(kind="stable")]
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    ranked = Coded(recoded(rank[distinct.codes], column.codes), take_values(text, order))
    if rules and not is_id:
        rules.check_spellings(ranked, name)
    return ranked


def _has_leading_minus(text: Any) -> bool:
    offsets, data = text_buffers(text)
    return bool((data[offsets[:-1][offsets[:-1] < offsets[1:]]] == ord("-")).any())


def _byte_order(offsets: Array, data: Array) -> Codes:
    """The order that sorts distinct byte strings. Numbers sort faster, and leave only some ties."""
    words = sorting_words(offsets, data)
    order = words.argsort()
    words = words[order]
    equals_next = words[:-1] == words[1:]
    if equals_next.any():
        is_tied = np.append(equals_next, False) | np.append(False, equals_next)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        strings = pa.Array.from_buffers(pa.large_binary(), len(words), buffers)
        tied = order[is_tied]
        order[is_tied] = tied[pc.sort_indices(strings.take(tied)).to_numpy()]
    return order


def _casts_as_typed(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string()))
