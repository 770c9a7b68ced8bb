"""The cells of a log to labels and numbers."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosstally._encoding.classes import LabelSet
from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import as_column, encode
from crosstally._encoding.labels import Label, NotALabel, plain, settle
from crosstally._errors import InputError
from crosstally._kernels.jit import Array

MOST_LABELS = 300_000

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?"
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_IS_RANGE = re.compile(r"\s*([+-]?[0-9]{1,30})\s*\.\.\s*([+-]?[0-9]{1,30})\s*").fullmatch
_MISSING = frozenset(["", "NaN", "nan", "NA", "N/A", "n/a", "#N/A"])
_BOOLEANS = {"true": True, "false": False}


def read_cell(value: Any) -> Label:
    """What a cell says, the same in every format: a number, a boolean, or trimmed text."""
    if not isinstance(value, str):
        if value is None:
            return ""
        if isinstance(value, float | np.floating) and not math.isfinite(value):
            return "NaN" if math.isnan(value) else str(value)
        label = plain(value)
        return "" if label is None else label
    text = value.strip()
    bare = text[1:-1].strip() if len(text) > 2 and text[0] == text[-1] == '"' else text
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        bare = "".join(str(unicodedata.decimal(sign, sign)) for sign in bare).replace("−", "-")
    if _IS_NUMBER(bare) and math.isfinite(float(bare)):
        # Only a decimal keeps every digit of a long whole number.
        exact = Decimal(bare)
        return int(exact) if exact == int(exact) else read_cell(float(exact))
    return _BOOLEANS.get(text.lower(), text)


def numbers_in(column: Any) -> Array:
    """An Arrow column as floats, with NaN wherever a cell is not a number."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    try:
        floats = column if column.type == pa.float32() else column.cast(pa.float64(), safe=False)
    except pa.ArrowNotImplementedError:
        return np.full(len(column), np.nan)
    except pa.ArrowInvalid:
        text = pc.utf8_trim(column.cast(pa.large_string()), ' \t\xa0"')
        is_number = pc.match_substring_regex(text, f"^{_NUMBER}$")
        floats = pc.if_else(is_number, text, None).cast(pa.float64())
    return np.asarray(floats.to_numpy(zero_copy_only=False))


@dataclass(frozen=True)
class CellRules:
    """How a log's label cells become labels."""

    labels: tuple[Label, ...] | None = None

    @classmethod
    def of(cls, labels: Any) -> "CellRules":
        rules = cls(None if labels is None else _declared_labels(labels))
        rules.label_set  # noqa: B018 - Refuses bad labels before any file is read.
        return rules

    @cached_property
    def label_set(self) -> LabelSet:
        return LabelSet.declared(self.labels)

    def settle(self, column: Coded) -> Coded:
        if column.values is None and self.labels is None:
            return column  # Any integer is its own label.
        return settle(column, self.read)

    def read(self, value: Any) -> Any:
        label = read_cell(value)
        allowed = self.label_set.allowed
        if allowed is not None and label in allowed:
            return label
        if label in _MISSING:
            raise NotALabel("is missing. Fill it in, or remove the row.")
        if allowed is not None:
            raise NotALabel("is not in --labels. Add it there, or remove the row.")
        if type(label) is float:
            raise NotALabel("is fractional. Declare it in --labels.")
        return label


def _declared_labels(labels: Any) -> tuple[Label, ...]:
    """From a list, or from text such as `0..3` or `none,partial,full`."""
    if not isinstance(labels, str):
        return tuple(map(option_cell, encode(as_column(labels, "labels")).tolist()))
    listed: list[Label] = []
    for entry in labels.split(","):
        more: Iterable[Label] = [read_cell(entry)]
        if ends := _IS_RANGE(entry):
            first, last = map(int, ends.groups())
            if not 0 <= last - first < MOST_LABELS:
                raise InputError(
                    f"--labels {entry} must run upwards, over at most {MOST_LABELS:,} labels."
                )
            more = range(first, last + 1)
        listed.extend(more)
    return tuple(listed)


def option_cell(value: Any) -> Label:
    try:
        return read_cell(value)
    except NotALabel as reason:
        raise InputError(f"{value!r} {reason}") from None
