"""How a log's label cells become labels: mapping, rounding, and what is done with invalid ones."""

import bisect
import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crosstally._encoding.cells import (
    MISSING,
    decimal_comma,
    leading_zeros,
    numbers_in,
    plain_integers,
    read_cell,
)
from crosstally._encoding.classes import LabelSet
from crosstally._encoding.coded import Coded, coded_labels, object_array
from crosstally._encoding.columns import as_column, encode
from crosstally._encoding.keys import key_text
from crosstally._encoding.labels import Label, Mark, NotALabel
from crosstally._encoding.notes import CellNotes, FarValues
from crosstally._errors import InputError, listing, shown, ways_out
from crosstally._kernels.interning import intern_integers
from crosstally._kernels.jit import Floats, Integers, Mask

MOST_LABELS = 300_000
INVALID_MODES = ("error", "drop", "wrong")
WRONG = "--invalid wrong"
DECIMAL_COMMA = "has a decimal comma. For a text file use --decimal ',', or else use points."

_MOST_KNOWN_TEXTS = 100_000
_IS_RANGE = re.compile(r"\s*([+-]?[0-9]{1,30})\s*\.\.\s*([+-]?[0-9]{1,30})\s*").fullmatch


class _Parsed(NamedTuple):
    label: Label | Mark
    before_rounding: Label
    map_key: str | None  # The repr of the key of `map` that applied.
    spelling: tuple[Label, int] | None  # A whole number that stands for itself, and its padding.


@dataclass(frozen=True)
class CellRules:
    labels: tuple[Label, ...] | None = None
    invalid: str = "error"
    map: tuple[tuple[Label, Label], ...] = ()
    round: bool = False
    missing: tuple[Label, ...] = ()
    as_text: bool = False
    ignore_case: bool = False
    clip: bool = False
    thousands: str | None = None
    # The rest are no options, and are set by a kind.
    allows_blanks: bool = False
    allows_fractions: bool = False
    for_fractions: str = ""  # What else to do about a fractional cell.
    lacks: tuple[str, ...] = ()  # Flags that messages must not offer.

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "CellRules":
        """From the keywords of the same names, as users write them."""
        invalid, labels = options["invalid"], options.get("labels")
        rounds, as_text = bool(options.get("round")), bool(options.get("as_text"))
        if invalid not in INVALID_MODES:
            raise InputError(
                f"--invalid must be one of {listing(INVALID_MODES)}, not {shown(invalid)}."
            )
        if rounds and as_text:
            raise InputError("--round needs numbers, so it cannot go with --as-text.")
        read = cls(as_text=as_text).option_cell
        declared = None if labels is None else _listed_cells(labels, read, "--labels")
        absent = options.get("missing")
        missing = () if absent is None else _listed_cells(absent, read, "--missing")
        pairs = _pairs(options.get("map"), read)
        rules = cls(
            declared,
            invalid,
            pairs,
            rounds,
            tuple(sorted(missing, key=repr)),
            as_text,
            ignore_case=bool(options.get("ignore_case")),
            clip=bool(options.get("clip")),
            thousands=options.get("thousands"),
        )
        if rules.label_set.closed and rounds and not rules._scale:
            raise InputError("--round needs numbers among --labels.")
        if both := [label for label in declared or () if _identity(label) in rules._missing]:
            raise InputError(f"{listing(both)} cannot be in both --labels and --missing.")
        return rules

    def options(self) -> dict[str, Any]:
        """What `from_options` would read back, as JSON holds it."""
        return {
            "labels": self.labels and list(self.labels),
            "invalid": self.invalid,
            "map": list(map(list, self.map)),
            "round": self.round,
            "missing": list(self.missing) or None,
            "as_text": self.as_text,
            # Older tallies lack these, and merge with those in which they are None.
            "ignore_case": self.ignore_case or None,
            "clip": self.clip or None,
            "thousands": self.thousands,
        }

    @cached_property
    def label_set(self) -> LabelSet:
        return LabelSet.declared(self.labels)

    @cached_property
    def for_ratings(self) -> "CellRules":
        return replace(self, allows_blanks=True)

    @property
    def clips(self) -> bool:
        return self.round and bool(self._scale)

    @property
    def has_open_answers(self) -> bool:
        """Whether a prediction may be anything at all, and is wrong if no truth could equal it."""
        return self.invalid == "wrong" and self.labels is None

    def cell(self, value: Any) -> Label:
        """What a cell says, before any rule."""
        if not self.as_text:
            return read_cell(value)
        return key_text(value if isinstance(value, str) else read_cell(value)).strip()

    def option_cell(self, value: Any) -> Label:
        try:
            return self.cell(value)
        except NotALabel as reason:
            raise InputError(f"{value!r} {reason}") from None

    def translate(self, value: Any) -> tuple[Label, str | None]:
        """A cell after `missing` and `map`, and the repr of the key of `map` that applied."""
        cell = self.cell(value)
        if _identity(cell) in self._missing:
            cell = ""
        if _identity(cell) in self._mapping:
            return self._mapping[_identity(cell)], repr(cell)
        return cell, None

    def blanks(self, column: Any) -> Mask:
        """Which cells are missing. The column may be `Coded` already."""
        if not isinstance(column, Coded) and len(column):
            numbers = numbers_in(column)
            is_odd = np.isnan(numbers) | self.names_any_of(numbers)
            is_odd[is_odd] = self.blanks(encode(column.filter(is_odd)))
            return is_odd
        cells = encode(column).compact()
        is_blank = [self.translate(value)[0] in MISSING for value in cells.listed()]
        return np.array(is_blank, np.bool_)[cells.codes]

    def names_any_of(self, numbers: Floats) -> Mask:
        """Which of these numbers `missing` or `map` may change."""
        named = [x for x in (*dict(self.map), *self.missing) if not isinstance(x, str)]
        return np.isin(numbers, np.array(named, numbers.dtype))

    def encode(self, column: Any, is_prediction: bool) -> Coded:
        """Nearly every continuous score is distinct, so one stands for all that round alike."""
        kind = column.type
        if not (self.round and is_prediction) or pa.types.is_integer(kind) or kind == pa.bool_():
            return encode(column)
        numbers = numbers_in(column)
        is_fraction = (np.floor(numbers) < numbers) & ~self.names_any_of(numbers)
        if not is_fraction.any():
            return encode(column)
        fractions = numbers[is_fraction]
        if self._scale:
            bins = np.searchsorted(self._bin_edges, fractions, "right")
        else:
            whole = np.floor(fractions)
            bins = whole.astype(np.int64) + (fractions - whole >= 0.5)
        alike, first_rows = intern_integers(bins)
        rest = encode(column.filter(~is_fraction)).compact()
        codes = np.empty(len(column), np.int32)
        codes[~is_fraction], codes[is_fraction] = rest.codes, alike + len(rest.values)
        return Coded(codes, object_array([*rest.listed(), *fractions[first_rows].tolist()]))

    def parse(self, column: Coded, is_prediction: bool, notes: CellNotes | None = None) -> Coded:
        """The labels of a column's cells. Each distinct value is read once."""
        if column.values is None and self._takes_any_integer:
            if notes is not None and len(distinct := column.compact().values) <= MOST_LABELS:
                notes.spellings.update(zip(distinct.tolist(), itertools.repeat(0)))
            return column
        compact = column.compact()
        if self._takes_any_integer and (integers := plain_integers(compact.values)) is not None:
            return self.parse(Coded(integers[compact.codes]), is_prediction, notes)
        parsed = self._parse_all(compact, is_prediction)
        if notes is not None:
            notes.mapped.update(filter(None, (cell.map_key for cell in parsed)))
            notes.spellings.update(filter(None, (cell.spelling for cell in parsed)))
        return coded_labels(compact.codes, [cell.label for cell in parsed])

    def note_clipping(self, name: str, column: Coded, rows: Integers, notes: CellNotes) -> None:
        """Count the predictions that lay outside the scale. An entry stands for so many rows."""
        compact = column.compact()
        cells = [cell.before_rounding for cell in self._parse_all(compact, True)]
        numbers = np.array([math.nan if isinstance(x, str) else float(x) for x in cells])
        rows = np.bincount(compact.codes, rows, len(cells)).astype(np.int64)
        far_below, low, *_, above, far_above = self._bin_edges
        notes.clipped[name] = int(rows[(numbers < low) | (numbers >= above)].sum())
        if (is_far := ((numbers < far_below) | (numbers >= far_above)) & (rows > 0)).any():
            example = numbers[is_far][rows[is_far].argmax()]
            notes.far[name] = FarValues(int(rows[is_far].sum()), float(example))

    def read(self, value: Any, is_prediction: bool) -> Label | Mark:
        return self._parse(value, is_prediction).label

    def _parse_all(self, compact: Coded, is_prediction: bool) -> list[_Parsed]:
        known, parsed = self._known_texts[is_prediction], []
        for value in compact.listed():
            if type(value) is not str:
                parsed.append(self._parse(value, is_prediction))
            else:
                parsed.append(
                    known.get(value) or known.setdefault(value, self._parse(value, is_prediction))
                )
        if len(known) > _MOST_KNOWN_TEXTS:
            known.clear()
        return parsed

    def _parse(self, value: Any, is_prediction: bool) -> _Parsed:
        cell, map_key = self.translate(value)
        label = self._checked(cell, is_prediction)
        stands_for_itself = type(cell) is int and label == cell and not map_key
        spelling = (cell, leading_zeros(value)) if stands_for_itself else None
        return _Parsed(label, cell, map_key, spelling)

    def _checked(self, label: Label, is_prediction: bool) -> Label | Mark:
        rounds, allowed = self.round and is_prediction, self.label_set.allowed
        if rounds and not isinstance(label, str):
            return self._nearest(label)
        if allowed is not None and label in allowed:
            return label
        meant = None if self.as_text else decimal_comma(label)
        if meant is not None and (rounds or allowed is None or meant in allowed):
            other_way = (
                "" if "--map" in self.lacks else " If it is no number, use --map or --as-text."
            )
            raise NotALabel(DECIMAL_COMMA + other_way)
        is_fraction = type(label) is float
        if label not in MISSING and allowed is None:
            if not is_fraction or self.allows_fractions:
                return label
            if is_prediction and self.has_open_answers:
                return Mark.WRONG
            ways = (
                "round predictions with --round" * is_prediction,
                "declare every label with --labels",
            )
            raise NotALabel(f"is fractional. {self.ways_out(*ways, self.for_fractions)}")
        if label in MISSING and self.allows_blanks:
            return Mark.LEFT_OUT
        if self.invalid != "error":
            return Mark.WRONG if self.invalid == "wrong" and is_prediction else Mark.LEFT_OUT
        if label in MISSING:
            raise NotALabel("is missing. Leave such rows out with --invalid drop.")
        rounding = "round it with --round" * (is_prediction and is_fraction)
        ways_in = "add it there", "translate it with --map", rounding, self.way_to_skip
        raise NotALabel(f"is not in --labels. {self.ways_out(*ways_in)}")

    def ways_out(self, *ways: str) -> str:
        return ways_out(*ways, lacks=self.lacks)

    @property
    def way_to_skip(self) -> str:
        return "choose --invalid drop" + " or wrong" * (WRONG not in self.lacks)

    @property
    def ways_to_unmix(self) -> str:
        """For numbers among text."""
        return self.ways_out(
            "translate it with --map",
            "list it in --missing",
            "compare all as text with --as-text",
            f"declare the valid labels with --labels, and {self.way_to_skip} for the rest",
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the texts that it remembers."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _takes_any_integer(self) -> bool:
        return self.labels is None and not (self.map or self.missing or self.as_text)

    @cached_property
    def _known_texts(self) -> tuple[dict[str, _Parsed], ...]:
        """Of truth and of predictions. Every batch meets the same few texts again."""
        return {}, {}

    @cached_property
    def _mapping(self) -> dict[tuple[bool, Label], Label]:
        return {_identity(old): new for old, new in self.map}

    @cached_property
    def _missing(self) -> frozenset[tuple[bool, Label]]:
        return frozenset(map(_identity, self.missing))

    @cached_property
    def _scale(self) -> list[Any]:
        return sorted(label for label in self.labels or () if not isinstance(label, str))

    @cached_property
    def _midpoints(self) -> list[float]:
        # In decimals, so that 0.15 is exactly between 0.1 and 0.2.
        exact = [Decimal(str(label + 0)) for label in self._scale]
        return [float((low + high) / 2) for low, high in itertools.pairwise(exact)]

    @cached_property
    def _bin_edges(self) -> list[float]:
        """Where numbers stop being far below the scale, start to round to each label, leave the
        scale, and start to be far above it."""
        exact = [Decimal(str(label + 0)) for label in self._scale]
        low, high = exact[0], exact[-1]
        steps = (exact[1] - low, high - exact[-2]) if len(exact) > 1 else (Decimal(1), Decimal(1))
        below = [math.nextafter(float(low - steps[0]), math.inf), float(low)]
        above = [math.nextafter(float(high), math.inf), float(high + steps[1])]
        return [*below, *self._midpoints, *above]

    def _nearest(self, number: float) -> Label:
        if self._scale:
            return self._scale[bisect.bisect_right(self._midpoints, number)]  # type: ignore[no-any-return]
        return math.floor(number) + (number - math.floor(number) >= 0.5)


def _identity(label: Label) -> tuple[bool, Label]:
    """A key under which true is not 1."""
    return type(label) is bool, label


def _listed_cells(option: Any, read: Callable[[Any], Label], flag: str) -> tuple[Label, ...]:
    """From a list, or from text such as `0..3` or `none,partial,full`."""
    if not isinstance(option, str):
        option = option if isinstance(option, Iterable) or flag == "--labels" else [option]
        return tuple(map(read, encode(as_column(option, flag.strip("-"))).tolist()))
    listed: list[Label] = []
    for entry in option.split(","):
        more: Iterable[Any] = [entry]
        if not entry.strip():
            raise InputError(f"{flag} {shown(option)} has an empty entry.")
        if ends := _IS_RANGE(entry):
            first, last = map(int, ends.groups())
            if not 0 <= last - first < MOST_LABELS:
                raise InputError(
                    f"{flag} {entry} must run upwards, over at most {MOST_LABELS:,} labels."
                )
            more = range(first, last + 1)
        listed.extend(map(read, more))
    return tuple(listed)


def _pairs(mapping: Any, read: Callable[[Any], Label]) -> tuple[tuple[Label, Label], ...]:
    """From a mapping, or from text such as `Tie=0,A=1`."""
    if isinstance(mapping, Mapping):
        written: list[Any] = list(mapping.items())
    else:
        entries = mapping.split(",") if isinstance(mapping, str) else list(mapping or ())
        written = [x if isinstance(x, list | tuple) else str(x).rsplit("=", 1) for x in entries]
        if odd := [entry for entry, pair in zip(entries, written, strict=True) if len(pair) != 2]:
            raise InputError(f"--map takes OLD=NEW, not {shown(odd[0])}.")
    pairs: dict[str, tuple[Label, Label]] = {}
    for old, new in written:
        pair = read(old), read(new)
        if pairs.setdefault(repr(pair[0]), pair) != pair:
            raise InputError(f"--map gives {shown(pair[0])} two different labels.")
    return tuple(pair for _, pair in sorted(pairs.items()))
