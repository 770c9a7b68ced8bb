"""How cells become labels: rounding, checks, and what is done with invalid cells."""

import itertools
import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crosstally._arrays import Integers
from crosstally._encoding.cells import (
    BLANKS,
    FORMULA_ERRORS,
    NESTED,
    code_spelling,
    numbers_in,
    plain_integers,
)
from crosstally._encoding.classes import LabelSet
from crosstally._encoding.coded import Coded, coded_labels, object_array
from crosstally._encoding.columns import encode
from crosstally._encoding.labels import Label, Mark, NotALabel
from crosstally._encoding.list_options import MOST_LABELS, parse_list_option, parse_map_option
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rounding import RoundingScale
from crosstally._encoding.separators import Separators, comma_advice
from crosstally._encoding.spelling import FOLDED_AWAY, folded_spelling
from crosstally._encoding.translation import (
    Translation,
    by_folded_spelling,
    floats_or_nan,
    typed_key,
)
from crosstally._errors import InputError, listing, shown, ways_out
from crosstally._kernels.interning import intern_integers
from crosstally._options import CellOptions, ScoringOptions

INVALID_MODES = ("error", "drop", "wrong")
WRONG = "--invalid wrong"
DECIMAL_COMMA = "has a decimal comma. For a text file use --decimal ',', or else use points."
FORMULA_ERROR = (
    "is a formula that failed or was never calculated. Correct it and recalculate the workbook, or "
    "leave it out with --invalid drop."
)

_MOST_CACHED_TEXTS = 100_000


class _Parsed(NamedTuple):
    """The result of parsing one distinct value."""

    label: Label | Mark
    before_rounding: Label
    map_key: str | None  # The repr of the key of `map` that applied.
    spelling: tuple[int, str] | None  # A whole number that stands for itself, and its code if any.


@dataclass(frozen=True)
class CellRules(Translation):
    """The options that say how cells are read as labels.

    A cell is first translated (--missing, --map). It is then rounded if it is a prediction and
    --round is given, or else checked against --labels. An invalid cell raises NotALabel, or becomes
    a `Mark` under --invalid drop or wrong.
    """

    invalid: str = "error"
    round: bool = False
    clip: bool = False
    # The other fields are not options. Each kind of scoring sets those that it needs.
    has_row_scale: bool = False  # Whether --scale is given.
    allows_blanks: bool = False
    allows_fractions: bool = False
    for_fractions: str = ""  # One more remedy to offer in the error for a fractional cell.
    unavailable_flags: tuple[str, ...] = ()  # Messages must not suggest these.

    @classmethod
    def from_options(cls, options: CellOptions, scoring: ScoringOptions) -> "CellRules":
        """Parse and check the options, as users write them."""
        invalid, labels = options.invalid, options.labels
        rounds, as_text = bool(options.round), bool(options.as_text)
        if invalid not in INVALID_MODES:
            raise InputError(
                f"--invalid must be one of {listing(INVALID_MODES)}, not {shown(invalid)}."
            )
        if rounds and as_text:
            raise InputError("--round needs numbers, so it cannot go with --as-text.")
        read = cls(as_text=as_text).option_cell
        declared = None if labels is None else parse_list_option(labels, read, "--labels")
        ignore_case = bool(options.ignore_case)
        read = cls(labels=declared, as_text=as_text, ignore_case=ignore_case).option_cell
        missing = (
            () if options.missing is None else parse_list_option(options.missing, read, "--missing")
        )
        rules = cls(
            labels=declared,
            invalid=invalid,
            map=parse_map_option(options.map, read),
            round=rounds,
            missing=tuple(sorted(missing, key=repr)),
            as_text=as_text,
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
        if both := [label for label in declared or () if typed_key(label) in rules._missing_keys]:
            raise InputError(f"{listing(both)} cannot be in both --labels and --missing.")
        return rules

    def options(self) -> dict[str, Any]:
        """Return the options as JSON values, in the form that `from_options` reads back."""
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
        """Rules for weights and the ends of a scale, to which --map and --missing do not apply."""
        return CellRules(invalid=self.invalid, separators=self.separators)

    @property
    def labels_are_numbers(self) -> bool:
        """Whether an option says that labels are amounts, and not codes."""
        return self.round or self.has_row_scale or self.allows_fractions

    @cached_property
    def for_ratings(self) -> "CellRules":
        """Rules for a rater who may leave an item blank."""
        return replace(self, allows_blanks=True)

    @property
    def clips(self) -> bool:
        """Whether predictions are rounded into the range of --labels."""
        return self.round and self._scale is not None

    @property
    def has_open_answers(self) -> bool:
        """Whether a prediction may be anything at all, and is wrong if no truth could equal it."""
        return self.invalid == "wrong" and self.labels is None

    def encode(self, column: Any, is_prediction: bool) -> Coded:
        """Encode an Arrow column for `parse`.

        Under --round nearly every prediction is distinct, so all fractions that round to the same
        label share one code, and the first of them represents the rest.
        """
        arrow_type = column.type
        if (
            not (self.round and is_prediction)
            or pa.types.is_integer(arrow_type)
            or arrow_type == pa.bool_()
        ):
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
        bin_codes, first_rows = intern_integers(bins)
        other_cells = encode(column.filter(~is_fraction)).compact()
        codes = np.empty(len(column), np.int32)
        codes[~is_fraction], codes[is_fraction] = (
            other_cells.codes,
            bin_codes + len(other_cells.values),
        )
        return Coded(
            codes,
            object_array(
                [*other_cells.listed(), *Coded(bin_codes, fractions[first_rows]).listed()]
            ),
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
        """Count the clipped predictions. Entry i of the column stands for `rows[i]` rows."""
        assert self._scale
        compact = column.compact()
        parsed = self._parse_all(compact, True)
        numbers = floats_or_nan([cell.before_rounding for cell in parsed])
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
        """Parse one value as a label."""
        return self._parse(value, is_prediction).label

    def _parse_all(self, compact: Coded, is_prediction: bool) -> list[_Parsed]:
        """Parse each distinct value of a column, with a cache for text."""
        cache, parsed = self._parsed_texts[is_prediction], []
        for value in compact.listed():
            if type(value) is not str:
                parsed.append(self._parse(value, is_prediction))
                continue
            cell = cache.get(value)  # Another thread may clear the cache at any time.
            if cell is None:
                cell = cache[value] = self._parse(value, is_prediction)
            parsed.append(cell)
        if len(cache) > _MOST_CACHED_TEXTS:
            cache.clear()
        return parsed

    def _parse(self, value: Any, is_prediction: bool) -> _Parsed:
        cell, map_key = self.translate(value)
        is_nested = isinstance(value, str) and value.startswith(NESTED)
        if is_nested and not (self.as_text or map_key or cell == ""):
            reason = "is a list or an object, but a label must be a number, a boolean or text."
            if "--as-text" not in self.unavailable_flags:
                reason += " To compare it as written, use --as-text."
            raise NotALabel(reason)
        label = self._checked(cell, is_prediction)
        spelling = None
        if type(cell) is int and label == cell and not map_key:
            spelling = cell, code_spelling(value, cell)
        return _Parsed(label, cell, map_key, spelling)

    def _checked(self, label: Label, is_prediction: bool) -> Label | Mark:
        """Round or validate a translated cell."""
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
        """Apply --invalid: raise the reason, or return the mark for an invalid cell."""
        if self.invalid == "error":
            raise NotALabel(reason)
        return Mark.WRONG if self.invalid == "wrong" and is_prediction else Mark.LEFT_OUT

    def _undeclared(self, label: Label, is_prediction: bool) -> Label | Mark:
        """Validate a cell that is not missing, when there are no --labels."""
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
        """Round to the nearest declared label, or else to a whole number. Ties go up."""
        if self._scale is None:
            return math.floor(number) + (number - math.floor(number) >= 0.5)
        if self.clip or not self._scale.is_far(number):
            return self._scale.nearest(number)
        return self._invalid(self.far_outside(self._scale.low, self._scale.high), True)

    def ways_out(self, *ways: str) -> str:
        """Join remedies into a sentence, without those that need a flag in `lacks`."""
        return ways_out(*ways, unavailable_flags=self.unavailable_flags)

    @property
    def way_to_skip(self) -> str:
        return (
            "choose --invalid drop"
            if WRONG in self.unavailable_flags
            else "choose --invalid drop or wrong"
        )

    @property
    def ways_to_unmix(self) -> str:
        """The remedies for a column that mixes numbers and text."""
        return self.ways_out(
            "translate it with --map",
            "list it in --missing",
            "compare all as text with --as-text",
            f"declare the valid labels with --labels, and {self.way_to_skip} for the rest",
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the fields, but not the caches."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _takes_any_integer(self) -> bool:
        return self.labels is None and not (self.map or self.missing or self.as_text)

    @cached_property
    def _parsed_texts(self) -> tuple[dict[str, _Parsed], ...]:
        """Two caches, indexed by `is_prediction`. Every batch meets the same few texts again."""
        return {}, {}

    @cached_property
    def _near_missing(self) -> dict[str, str]:
        return by_folded_spelling(self.missing)

    @cached_property
    def _scale(self) -> RoundingScale | None:
        numbers = [label for label in self.labels or () if not isinstance(label, str)]
        return RoundingScale(numbers) if numbers else None
