"""How a log's label cells become labels: mapping, rounding, and what is done with invalid ones."""

import bisect
import itertools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crosstally._encoding.cells import (
    MISSING,
    decimal_comma,
    numbers_in,
    option_cell,
    read_cell,
    selectable,
)
from crosstally._encoding.classes import LabelSet
from crosstally._encoding.coded import Coded, object_array
from crosstally._encoding.columns import as_column, encode
from crosstally._encoding.labels import Label, Mark, NotALabel, settle
from crosstally._errors import InputError, listing, shown

MOST_LABELS = 300_000
INVALID_MODES = ("error", "drop", "wrong")

_MOST_KNOWN_TEXTS = 100_000
_IS_RANGE = re.compile(r"\s*([+-]?[0-9]{1,30})\s*\.\.\s*([+-]?[0-9]{1,30})\s*").fullmatch


class _Rounded(NamedTuple):
    """A prediction that has been through the rules already."""

    label: Label


@dataclass(frozen=True)
class CellRules:
    labels: tuple[Label, ...] | None = None
    invalid: str = "error"
    map: tuple[tuple[Label, Label], ...] = ()
    round: bool = False

    @classmethod
    def of(cls, labels: Any, invalid: str, mapping: Any, rounds: bool) -> "CellRules":
        """From options as users write them."""
        if invalid not in INVALID_MODES:
            raise InputError(
                f"--invalid must be one of {listing(INVALID_MODES)}, not {shown(invalid)}."
            )
        declared = None if labels is None else _declared_labels(labels)
        rules = cls(declared, invalid, _pairs(mapping), bool(rounds))
        if rules.label_set.closed and rounds and not rules._scale:
            raise InputError("--round needs numbers among --labels.")
        return rules

    @cached_property
    def label_set(self) -> LabelSet:
        return LabelSet.declared(self.labels)

    def encode(self, column: Any, is_prediction: bool) -> Coded:
        """Continuous scores are rounded as an array, since nearly every one is distinct."""
        kind = column.type
        if not (self.round and is_prediction) or pa.types.is_integer(kind) or kind == pa.bool_():
            return encode(column)
        numbers = numbers_in(column)
        mapped = np.array([old for old, _ in self.map if type(old) is float], numbers.dtype)
        is_fraction = (np.floor(numbers) < numbers) & ~np.isin(numbers, mapped)
        fractions = numbers[is_fraction]
        if self._scale:
            rounded = Coded(np.searchsorted(self._midpoints, fractions, "right"), self._scale_array)
        else:
            whole = np.floor(fractions)
            rounded = Coded(whole.astype(np.int64) + (fractions - whole >= 0.5))
        rounded, rest = rounded.compact(), encode(selectable(column).filter(~is_fraction)).compact()
        codes = np.empty(len(column), np.int32)
        codes[~is_fraction], codes[is_fraction] = rest.codes, rounded.codes + len(rest.values)
        return Coded(codes, object_array([*rest.listed(), *map(_Rounded, rounded.listed())]))

    def settle(self, column: Coded, is_prediction: bool) -> Coded:
        if column.values is None and self.labels is None and not self.map:
            return column  # Any integer is its own label.
        known = self._known_texts[is_prediction]

        def read(value: Any) -> Label | Mark:
            if type(value) is not str:
                return self.read(value, is_prediction)
            if (label := known.get(value)) is None:
                label = known[value] = self.read(value, is_prediction)
            return label

        settled = settle(column, read)
        if len(known) > _MOST_KNOWN_TEXTS:
            known.clear()
        return settled

    def read(self, value: Any, is_prediction: bool) -> Label | Mark:
        if type(value) is _Rounded:
            return value.label
        label = read_cell(value)
        label = self._mapping.get((type(label) is bool, label), label)
        rounds, allowed = self.round and is_prediction, self.label_set.allowed
        if rounds and not isinstance(label, str):
            return self._nearest(label)
        if allowed is not None and label in allowed:
            return label
        meant = decimal_comma(label)
        if meant is not None and (rounds or allowed is None or meant in allowed):
            raise NotALabel("has a decimal comma. Save the file with decimal points, or use --map.")
        if label not in MISSING and allowed is None:
            if type(label) is float:
                rounding = (
                    "Round predictions with --round, or declare" if is_prediction else "Declare"
                )
                raise NotALabel(f"is fractional. {rounding} every label with --labels.")
            return label
        if self.invalid != "error":
            return Mark.WRONG if self.invalid == "wrong" and is_prediction else Mark.LEFT_OUT
        if label in MISSING:
            raise NotALabel("is missing. Leave such rows out with --invalid drop.")
        rounding = " round it with --round," * (is_prediction and type(label) is float)
        raise NotALabel(
            f"is not in --labels. Add it there, translate it with --map,{rounding} or choose "
            "--invalid drop or wrong."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the texts that it remembers."""
        return type(self), (self.labels, self.invalid, self.map, self.round)

    @cached_property
    def _known_texts(self) -> tuple[dict[str, Label | Mark], ...]:
        """Of truth and of predictions. Every batch meets the same few texts again."""
        return {}, {}

    @cached_property
    def _mapping(self) -> dict[tuple[bool, Label], Label]:
        return {(type(old) is bool, old): new for old, new in self.map}

    @cached_property
    def _scale(self) -> list[Any]:
        return sorted(label for label in self.labels or () if not isinstance(label, str))

    @cached_property
    def _scale_array(self) -> Any:
        return object_array(self._scale)

    @cached_property
    def _midpoints(self) -> list[float]:
        # In decimals, so that 0.15 is exactly between 0.1 and 0.2.
        exact = [Decimal(str(label + 0)) for label in self._scale]
        return [float((low + high) / 2) for low, high in itertools.pairwise(exact)]

    def _nearest(self, number: float) -> Label:
        if self._scale:
            return self._scale[bisect.bisect_right(self._midpoints, number)]  # type: ignore[no-any-return]
        return math.floor(number) + (number - math.floor(number) >= 0.5)


def _declared_labels(labels: Any) -> tuple[Label, ...]:
    """From a list, or from text such as `0..3` or `none,partial,full`."""
    if not isinstance(labels, str):
        return tuple(map(option_cell, encode(as_column(labels, "labels")).tolist()))
    listed: list[Label] = []
    for entry in labels.split(","):
        more: Iterable[Label] = [read_cell(entry)]
        if not entry.strip():
            raise InputError(f"--labels {shown(labels)} has an empty entry.")
        if ends := _IS_RANGE(entry):
            first, last = map(int, ends.groups())
            if not 0 <= last - first < MOST_LABELS:
                raise InputError(
                    f"--labels {entry} must run upwards, over at most {MOST_LABELS:,} labels."
                )
            more = range(first, last + 1)
        listed.extend(more)
    return tuple(listed)


def _pairs(mapping: Any) -> tuple[tuple[Label, Label], ...]:
    """From a mapping, or from text such as `Tie=0,A=1`."""
    if isinstance(mapping, Mapping):
        written: list[Any] = list(mapping.items())
    else:
        entries = mapping.split(",") if isinstance(mapping, str) else mapping or ()
        if odd := [entry for entry in entries if "=" not in str(entry)]:
            raise InputError(f"--map takes OLD=NEW, not {shown(odd[0])}.")
        written = [str(entry).rsplit("=", 1) for entry in entries]
    pairs: dict[str, tuple[Label, Label]] = {}
    for old, new in written:
        pair = option_cell(old), option_cell(new)
        if pairs.setdefault(repr(pair[0]), pair) != pair:
            raise InputError(f"--map gives {shown(pair[0])} two different labels.")
    return tuple(pair for _, pair in sorted(pairs.items()))
