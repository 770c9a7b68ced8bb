"""Which cells equal the value of a `--where` rule. Each distinct cell is compared once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._arrays import Mask
from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.cells import MISSING, numbers_in, read_cell
from crosstally._encoding.coded import Coded
from crosstally._encoding.key_rules import CASE_ADVICE, DEFAULT_KEY_RULES, KeyRules, folded_texts
from crosstally._encoding.spelling import folded_spelling
from crosstally._errors import InputError, shown
from crosstally._sources.parts import Batch, cell_place

_NUMBER_ADVICE = (
    "If they are the same, give a rule for each spelling. If not, keep them apart with --as-text."
)


def equals_any(
    batch: Batch, name: str, keys: Coded, sign: str, values: Sequence[str], rules: KeyRules
) -> Mask:
    """For each of `keys.values`, whether it equals one of the values.

    A cell that may or may not be meant, such as Train for train or 0117 for 117, is refused,
    unless another of the values settles it.
    """
    texts, is_typed = keys.values, _is_number_or_boolean(batch.columns[name])
    is_equal = _is_in(texts, values)
    doubts = []
    for value in values:
        meaning = read_cell(value)
        if isinstance(meaning, str):
            if is_typed and value in MISSING:
                is_equal |= _is_in(texts, [""])
            elif rules.ignore_case:
                is_equal |= _is_in(folded_texts(texts), [folded_spelling(value)])
            elif not rules.as_text:
                is_alike = _is_in(folded_texts(texts), [folded_spelling(value)])
                doubts.append((value, is_alike, "is another spelling of", CASE_ADVICE))
            continue
        if meaning in (0, 1) and (is_typed or isinstance(meaning, bool) or not rules.as_text):
            is_equal |= _is_in(pc.ascii_lower(texts), ["true" if meaning else "false"])
        # A value with leading zeros is an id. With `=`, no match at all is an error anyway.
        is_id = sign == "=" and _leading_zeros(value) > 0
        if is_typed or (isinstance(meaning, bool) and not rules.as_text):
            is_equal |= _equal_numbers(texts, meaning)
        elif not (rules.as_text or is_id):
            is_same = _equal_numbers(texts, meaning)
            if _may_be_distinct_keys(texts.filter(is_same), value):
                is_equal |= _is_in(rules.normalized(texts), [rules.key(value)])
                doubts.append((value, is_same, "is the same number as", _NUMBER_ADVICE))
            else:
                is_equal |= is_same
    for value, is_doubtful, relation, advice in doubts:
        is_doubtful &= ~is_equal
        if is_doubtful.any() and (rows := is_doubtful[keys.codes]).any():
            raise InputError(
                f"{cell_place(batch, int(rows.argmax()), name)} {relation} {shown(value)} in "
                f"--where {shown(name + sign + value)}. {advice}"
            )
    return is_equal


def _equal_numbers(texts: Any, number: float) -> Mask:
    is_equal: Mask = numbers_in(texts) == float(number)
    # Long whole numbers that differ may be equal as floats.
    is_equal[is_equal] = [read_cell(text) == number for text in texts.filter(is_equal).to_pylist()]
    return is_equal


def _may_be_distinct_keys(cells: Any, value: str) -> bool:
    """Whether one number is written as ids are (0117 and 117) or as versions are (1.1 and 1.10)."""
    if {_leading_zeros(text) for text in cells.to_pylist()} - {_leading_zeros(value)}:
        return True
    return len(cells) > 1 and len(DEFAULT_KEY_RULES.normalized(cells).unique()) > 1


def _leading_zeros(number: str) -> int:
    digits = number.strip('"').lstrip("+-").partition(".")[0]
    return len(digits[:-1]) - len(digits[:-1].lstrip("0"))


def _is_number_or_boolean(column: Any) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)


def _is_in(texts: Any, values: Sequence[str]) -> Mask:
    return np.array(pc.is_in(texts, pa.array(values, texts.type)))
