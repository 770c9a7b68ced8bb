"""How a log's label cells become labels: mapping, rounding, and what is done with invalid ones."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crosstally._arrays import Floats, Integers, Mask
from crosstally._encoding.cells import (
    BLANKS,
    FORMULA_ERRORS,
    MISSING,
    NESTED,
    SINGLE_PRECISION,
    code_spelling,
    numbers_in,
    plain_integers,
    read_cell,
)
from crosstally._encoding.classes import LabelSet
from crosstally._encoding.coded import Coded, coded_labels, object_array
from crosstally._encoding.columns import as_column, encode
from crosstally._encoding.keys import key_text
from crosstally._encoding.labels import Label, Mark, NotALabel
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rounding import RoundingScale
from crosstally._encoding.separators import Separators, comma_advice
from crosstally._encoding.spelling import FOLDED_AWAY, folded_spelling
from crosstally._errors import InputError, listing, shown, ways_out
from crosstally._kernels.interning import intern_integers
from crosstally._options import CellOptions, ScoringOptions

MOST_LABELS = 300_000
INVALID_MODES = ("error", "drop", "wrong")
WRONG = "--invalid wrong"
DECIMAL_COMMA = "has a decimal comma. For a text file use --decimal ',', or else use points."
FORMULA_ERROR = (
    "is a formula that failed or was never calculated. Correct it and recalculate the workbook, or "
    "leave it out with --invalid drop."
)

_MISSING_SPELLINGS = {folded_spelling(text): text for text in sorted(MISSING)}
_NO_SEPARATORS = Separators()
_MOST_KNOWN_TEXTS = 100_000
_IS_RANGE = re.compile(r"\s*([+-]?[0-9]{1,30})\s*\.\.\s*([+-]?[0-9]{1,30})\s*").fullmatch


class _Parsed(NamedTuple):
    label: Label | Mark
    before_rounding: Label
    map_key: str | None  # The repr of the key of `map` that applied.
    spelling: tuple[int, str] | None  # A whole number that stands for itself, and its code if any.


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
    separators: Separators = _NO_SEPARATORS
    # The rest are no options, and are set by a kind.
    has_row_scale: bool = False  # Whether --scale is given.
    allows_blanks: bool = False
    allows_fractions: bool = False
    for_fractions: str = ""  # What else to do about a fractional cell.
    lacks: tuple[str, ...] = ()  # Flags that messages must not offer.

    @classmethod
    def from_options(cls, options: CellOptions, scoring: ScoringOptions) -> "CellRules":
        """From the keywords of the same names, as users write them."""
        invalid, labels = options.invalid, options.labels
        rounds, as_text = bool(options.round), bool(options.as_text)
        if invalid not in INVALID_MODES:
            raise InputError(
                f"--invalid must be one of {listing(INVALID_MODES)}, not {shown(invalid)}."
            )
        if rounds and as_text:
            raise InputError("--round needs numbers, so it cannot go with --as-text.")
        read = cls(as_text=as_text).option_cell
        declared = None if labels is None else _listed_cells(labels, read, "--labels")
        ignore_case = bool(options.ignore_case)
        read = cls(declared, as_text=as_text, ignore_case=ignore_case).option_cell
        absent = options.missing
        missing = () if absent is None else _listed_cells(absent, read, "--missing")
        rules = cls(
            declared,
            invalid,
            _pairs(options.map, read),
            rounds,
            tuple(sorted(missing, key=repr)),
            as_text,
            ignore_case=ignore_case,
            clip=bool(options.clip),
            separators=Separators.from_options(options),
            has_row_scale=scoring.scale is not None,
        )
        trims = rules.has_row_scale and (rounds or scoring.continuous)
        if rules.clip and not (rules.clips or trims):
            raise InputError(
                "--clip needs a scale: --round with --labels or --scale, or --continuous with "
                "--scale."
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
            "thousands": self.separators.thousands,
            # Only this needs the decimal mark, which otherwise may differ between logs.
            "decimal": "," if self.separators.thousands == "." else None,
        }

    @cached_property
    def label_set(self) -> LabelSet:
        if self.labels is None and not (self.as_text or self.ignore_case):
            return LabelSet(refuses_lookalikes=True, has_open_answers=self.has_open_answers)
        return LabelSet.declared(self.labels)

    @cached_property
    def for_settings(self) -> "CellRules":
        """For weights and the ends of a scale, where 0 is not missing even if a score of 0 is."""
        return CellRules(invalid=self.invalid, separators=self.separators)

    @property
    def labels_are_numbers(self) -> bool:
        """Whether an option says that labels are amounts, and not codes."""
        return self.round or self.has_row_scale or self.allows_fractions

    @cached_property
    def for_ratings(self) -> "CellRules":
        return replace(self, allows_blanks=True)

    @property
    def clips(self) -> bool:
        return self.round and self._scale is not None

    @property
    def has_open_answers(self) -> bool:
        """Whether a prediction may be anything at all, and is wrong if no truth could equal it."""
        return self.invalid == "wrong" and self.labels is None

    def cell(self, value: Any) -> Label:
        """What a cell says, before any rule."""
        if self.as_text:
            cell: Label = key_text(value if isinstance(value, str) else read_cell(value)).strip()
        elif isinstance(cell := read_cell(value), str):
            cell = self.separators.read(cell)
        return self._respelled(cell) if self.ignore_case and isinstance(cell, str) else cell

    def option_cell(self, value: Any) -> Label:
        try:
            return self.cell(value)
        except NotALabel as reason:
            raise InputError(f"{value!r} {reason}") from None

    def translate(self, value: Any) -> tuple[Label, str | None]:
        """A cell after `missing` and `map`, and the repr of the key of `map` that applied."""
        cell = self.cell(value)
        if isinstance(value, float | np.floating) and abs(float(value)) * SINGLE_PRECISION >= 1:
            # A float this large only comes close to a code such as 99999999 or 1e30.
            with np.errstate(over="ignore"):
                cell = next((x for x in self._named_numbers if type(value)(x) == value), cell)
        if _identity(cell) in self._missing:
            cell = ""
        if _identity(cell) in self._mapping:
            return self._mapping[_identity(cell)], repr(cell)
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
        is_odd = np.isnan(numbers) | self.names_any_of(numbers)
        if not is_odd.any():
            return numbers
        cells = encode(column.filter(is_odd)).compact()
        translated = [self.translate(value)[0] for value in cells.listed()]
        numbers = numbers.astype(np.float64)
        numbers[is_odd] = _as_floats(translated)[cells.codes]
        return numbers

    def blanks(self, column: Any) -> Mask:
        """Which cells are missing. The column may be `Coded` already."""
        if not isinstance(column, Coded) and len(column):
            numbers = numbers_in(column)
            is_odd = np.isnan(numbers) | self.names_any_of(numbers)
            is_odd[is_odd] = self.blanks(encode(column.filter(is_odd)))
            return is_odd
        cells = encode(column).compact()
        is_blank = [self.translate(value)[0] in BLANKS for value in cells.listed()]
        return np.array(is_blank, np.bool_)[cells.codes]

    def names_any_of(self, numbers: Floats) -> Mask:
        """Which of these numbers `missing` or `map` may change."""
        with np.errstate(over="ignore"):
            return np.isin(numbers, np.array(self._named_numbers, numbers.dtype))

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
            bins = self._scale.bins(fractions)
        else:
            whole = np.floor(fractions)
            bins = whole.astype(np.int64) + (fractions - whole >= 0.5)
        alike, first_rows = intern_integers(bins)
        rest = encode(column.filter(~is_fraction)).compact()
        codes = np.empty(len(column), np.int32)
        codes[~is_fraction], codes[is_fraction] = rest.codes, alike + len(rest.values)
        return Coded(
            codes, object_array([*rest.listed(), *Coded(alike, fractions[first_rows]).listed()])
        )

    def parse(self, column: Coded, is_prediction: bool, notes: CellNotes | None = None) -> Coded:
        """The labels of a column's cells. Each distinct value is read once."""
        if column.values is None and self._takes_any_integer:
            if notes is not None and len(distinct := column.compact().values) <= MOST_LABELS:
                notes.spellings.update(zip(distinct.tolist(), itertools.repeat("")))
            return column
        compact = column.compact()
        if self._takes_any_integer and (integers := plain_integers(compact.values)) is not None:
            return self.parse(Coded(integers[compact.codes]), is_prediction, notes)
        parsed = self._parse_all(compact, is_prediction)
        if (
            self.invalid != "error"
            and not self.as_text
            and all(isinstance(cell.label, Mark) for cell in parsed)
        ):
            self.separators.check_column(cell.before_rounding for cell in parsed)
        if notes is not None:
            notes.mapped.update(filter(None, (cell.map_key for cell in parsed)))
            notes.spellings.update(filter(None, (cell.spelling for cell in parsed)))
        return coded_labels(compact.codes, [cell.label for cell in parsed])

    def note_clipping(self, name: str, column: Coded, rows: Integers, notes: CellNotes) -> None:
        """Count the predictions that were moved into the scale. An entry is so many rows."""
        assert self._scale
        compact = column.compact()
        parsed = self._parse_all(compact, True)
        numbers = _as_floats([cell.before_rounding for cell in parsed])
        is_moved = (numbers < self._scale.low) | (numbers > self._scale.high)
        if not self.clip:
            is_moved &= ~self._scale.is_far(numbers)
        notes.clipped[name] = int(rows.sum(where=is_moved[compact.codes]))

    def far_outside(self, low: float, high: float) -> str:
        """The end of the message for a prediction that is too far outside to be clipped."""
        skipping = "" if self.allows_blanks else f" and {self.way_to_skip}"
        return (
            f"is a whole step or more outside the scale, {low:g} to {high:g}. If it means that "
            f"there is no score, list it in --missing{skipping}. To move it into the scale, use "
            "--clip."
        )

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
        is_nested = isinstance(value, str) and value.startswith(NESTED)
        if is_nested and not (self.as_text or map_key or cell == ""):
            reason = "is a list or an object, but a label must be a number, a boolean or text."
            if "--as-text" not in self.lacks:
                reason += " To compare it as written, use --as-text."
            raise NotALabel(reason)
        label = self._checked(cell, is_prediction)
        spelling = None
        if type(cell) is int and label == cell and not map_key:
            spelling = cell, code_spelling(value, cell)
        return _Parsed(label, cell, map_key, spelling)

    def _checked(self, label: Label, is_prediction: bool) -> Label | Mark:
        allowed = self.label_set.allowed
        if self.round and is_prediction and not isinstance(label, str):
            return self._rounded(label)
        if allowed is not None and label in allowed:
            return label
        if label in FORMULA_ERRORS:
            return self._invalid(FORMULA_ERROR, is_prediction)
        if label in BLANKS:
            if self.allows_blanks:
                return Mark.LEFT_OUT
            reason = "is missing. Leave such rows out with --invalid drop."
            return self._invalid(reason, is_prediction)
        wanted = None if self.round and is_prediction else allowed
        if isinstance(label, str) and (readings := self.check_text(label, wanted)):
            other_ways = self.ways_out("keep it as text with --as-text", self.way_to_skip)
            return self._invalid(f"{comma_advice(readings)} {other_ways}", is_prediction)
        if allowed is None:
            return self._undeclared(label, is_prediction)
        # Stray answers may be many, so the reason is only worded when it is shown.
        reason = self._not_in_labels(label, is_prediction) if self.invalid == "error" else ""
        return self._invalid(reason, is_prediction)

    def _invalid(self, reason: str, is_prediction: bool) -> Mark:
        if self.invalid == "error":
            raise NotALabel(reason)
        return Mark.WRONG if self.invalid == "wrong" and is_prediction else Mark.LEFT_OUT

    def _undeclared(self, label: Label, is_prediction: bool) -> Label | Mark:
        """A cell that is not missing, when there are no --labels."""
        may_be_near = isinstance(label, str) and self.missing and not self.as_text
        if may_be_near and (code := self._near_missing.get(folded_spelling(str(label)))):
            ways = self.ways_out("match them with --ignore-case", "keep it with --as-text")
            raise NotALabel(
                f"differs from {shown(code)} in --missing only in {FOLDED_AWAY}. {ways}"
            )
        if type(label) is not float or self.allows_fractions:
            return label
        if is_prediction and self.has_open_answers:
            return Mark.WRONG
        rounding = "round predictions with --round" if is_prediction else ""
        ways = self.ways_out(rounding, "declare every label with --labels", self.for_fractions)
        raise NotALabel(f"is fractional. {ways}")

    def _not_in_labels(self, label: Label, is_prediction: bool) -> str:
        ways = ["add it there", "translate it with --map"]
        if is_prediction and type(label) is float:
            ways.append("round it with --round")
        if isinstance(label, str) and folded_spelling(label) in self._declared_spellings:
            ways.append("match it with --ignore-case")
        return f"is not in --labels. {self.ways_out(*ways, self.way_to_skip)}"

    def _rounded(self, number: float) -> Label | Mark:
        if self._scale is None:
            return math.floor(number) + (number - math.floor(number) >= 0.5)
        if self.clip or not self._scale.is_far(number):
            return self._scale.nearest(number)
        return self._invalid(self.far_outside(self._scale.low, self._scale.high), True)

    def _respelled(self, text: str) -> Label:
        """The one spelling that stands for all that --ignore-case joins."""
        if text in (self.label_set.allowed or ()):
            return text
        folded = folded_spelling(text)
        if folded in self._declared_spellings:
            return self._declared_spellings[folded] or text
        if folded in _MISSING_SPELLINGS:
            return _MISSING_SPELLINGS[folded]
        return folded if self.as_text else read_cell(folded)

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
    def _named_numbers(self) -> list[Label]:
        return [x for x in (*dict(self.map), *self.missing) if not isinstance(x, str)]

    @cached_property
    def _declared_spellings(self) -> dict[str, str | None]:
        """Labels by their folded spelling, with None where several have the same."""
        texts = [label for label in self.labels or () if isinstance(label, str)]
        counts = Counter(map(folded_spelling, texts))
        return {key: text if counts[key] == 1 else None for key, text in _by_folded(texts).items()}

    @cached_property
    def _near_map_keys(self) -> dict[str, str]:
        return _by_folded(old for old, _ in self.map)

    @cached_property
    def _near_missing(self) -> dict[str, str]:
        return _by_folded(self.missing)

    @cached_property
    def _map_targets(self) -> frozenset[Label]:
        return frozenset(new for _, new in self.map)

    @cached_property
    def _scale(self) -> RoundingScale | None:
        numbers = [label for label in self.labels or () if not isinstance(label, str)]
        return RoundingScale(numbers) if numbers else None


DEFAULT_RULES = CellRules()


def _by_folded(labels: Iterable[Label]) -> dict[str, str]:
    return {folded_spelling(label): label for label in labels if isinstance(label, str)}


def _as_floats(cells: Iterable[Label]) -> Floats:
    return np.array([math.nan if isinstance(cell, str) else float(cell) for cell in cells])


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
