"""The ends of the scale, which may differ from row to row, and what lies beyond them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Floats, Mask
from crosstally._encoding.cells import precision_of, read_cell
from crosstally._encoding.coded import Coded, coded_labels
from crosstally._encoding.labels import Mark, plain
from crosstally._encoding.rules import CellRules
from crosstally._errors import InputError, shown
from crosstally._kinds.kind import Rows
from crosstally._kinds.number_cells import read_numbers
from crosstally._sources.parts import cell_place

# As in RSMTool: a trimmed score still rounds to the end of the scale.
MARGIN = 0.4998
_ROUNDING = 1e-15  # Relative. In float64, 2.3 less 1.3 is under 1.


@dataclass(frozen=True)
class ScoreScale:
    """Each end is a number, or the name of a column."""

    low: float | str
    high: float | str

    @classmethod
    def from_option(cls, option: Any) -> "ScoreScale | None":
        if option is None:
            return None
        ends = option.split("..") if isinstance(option, str) else option
        if not isinstance(ends, list | tuple) or len(ends) != 2 or "" in ends:
            raise InputError(f"--scale takes LOW..HIGH, numbers or columns, not {shown(option)}.")
        low, high = (read_cell(str(end)) for end in ends)
        if not isinstance(low, str) and not isinstance(high, str) and low >= high:
            raise InputError(f"--scale {shown(option)} must run upwards.")
        return cls(low, high)

    def __str__(self) -> str:
        return f"{self.low}..{self.high}"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(end for end in (self.low, self.high) if isinstance(end, str))

    def of(self, rows: Rows, rules: CellRules) -> "Ends":
        low, high = (_read_end(end, rows, rules) for end in (self.low, self.high))
        if self.columns and (is_reversed := low > high).any():
            place = cell_place(rows.batch, int(is_reversed.argmax()), self.columns[0])
            raise InputError(f"{place} gives a --scale that does not run upwards.")
        return Ends(low, high, rows, rules)


def _read_end(end: float | str, rows: Rows, rules: CellRules) -> Floats:
    if not isinstance(end, str):
        return np.broadcast_to(np.float64(end), rows.batch.rows)
    ends = read_numbers(rows.batch, end, rules.for_settings, rows.notes)
    if not precision_of(rows.batch.columns[end]):
        return ends
    # By way of text, a float32 0.1 is the end 0.1.
    distinct, codes = np.unique(ends.astype(np.float32), return_inverse=True)
    return distinct.astype(str).astype(np.float64)[codes]


class Ends(NamedTuple):
    """For each row of a batch. They are NaN where their own cells are invalid."""

    low: Floats
    high: Floats
    rows: Rows
    rules: CellRules

    def checked(self, name: str, scores: Floats) -> Floats:
        """A rater's scores, with NaN for those off the scale."""
        precision = precision_of(self.rows.batch.columns[name])
        is_off = self._refuse_if_off(name, scores, ~np.isnan(scores), precision)
        return np.where(is_off, np.nan, scores) if is_off.any() else scores

    def trimmed(self, name: str, scores: Floats, is_used: Mask, margin: float = MARGIN) -> Floats:
        """Predictions within a margin of the scale, with NaN for those that are far outside.

        Those that are used and had to move count as clipped.
        """
        kept = scores.clip(self.low - margin, self.high + margin)
        moved = np.flatnonzero((kept != scores) & ~np.isnan(kept))
        outside = scores[moved].astype(np.float64)
        slack = (precision_of(self.rows.batch.columns[name]) + _ROUNDING) * abs(outside)
        is_clipped = is_used[moved] & (abs(outside - kept[moved]) > slack)
        if not self.rules.clip:
            ends = outside.clip(self.low[moved], self.high[moved])
            is_far = abs(outside - ends) + slack >= self._steps(ends, outside > ends)
            if self.rules.invalid == "error" and is_far.any():
                row = int(moved[is_far.argmax()])
                reason = self.rules.far_outside(self.low[row], self.high[row])
                raise InputError(f"{cell_place(self.rows.batch, row, name)} {reason}")
            kept[moved[is_far]] = np.nan
            is_clipped &= ~is_far
        self.rows.notes.clipped[name] = int(is_clipped.sum())
        return kept

    def check_labels(self) -> None:
        for end in np.unique([self.low, self.high]).tolist():
            allowed = self.rules.label_set.allowed
            if not (math.isnan(end) or (end % 1 == 0 if allowed is None else end in allowed)):
                raise InputError(
                    f"An end of --scale is {end:g}, which is no label. Declare every label with "
                    "--labels, or use --continuous."
                )

    def fitted(self, name: str, labels: Coded, is_used: Mask | None) -> Coded:
        """A label for each row, on that row's scale. Only predictions come with `is_used`."""
        compact = labels.compact()
        listed = compact.listed()
        is_label = np.array([not isinstance(label, Mark) for label in listed], np.bool_)
        numbers = [math.nan if isinstance(x, str | Mark) else float(x) for x in listed]
        scores, codes = np.array(numbers)[compact.codes], compact.codes.astype(np.int64)
        if is_used is not None and self.rules.round:
            unrounded = self.rules.numbers(self.rows.batch.columns[name])
            kept = self.trimmed(name, np.where(np.isnan(scores), np.nan, unrounded), is_used, 0)
            scores[np.isnan(kept)] = np.nan
            moved = (scores < self.low) | (scores > self.high)
            scores = scores.clip(self.low, self.high)
            ends, which = np.unique(scores[moved], return_inverse=True)
            codes[moved] = len(listed) + which
            listed += map(plain, ends.tolist())
        is_wrong = is_used is not None and self.rules.invalid == "wrong"
        codes[self._refuse_if_off(name, scores, is_label[compact.codes])] = len(listed)
        listed.append(Mark.WRONG if is_wrong else Mark.LEFT_OUT)
        used = Coded(codes).compact()
        return coded_labels(used.codes, [listed[code] for code in used.values.tolist()])

    def _steps(self, ends: Floats, is_upper: Mask) -> Floats | float:
        """The gap between each end and the declared label next to it on the scale, or else 1."""
        labels = np.sort([x for x in self.rules.labels or () if not isinstance(x, str)])
        if len(labels) < 2:
            return 1.0
        gaps = np.diff(labels.astype(np.float64))
        return np.take(gaps, (labels.searchsorted(ends) - is_upper).clip(0, len(gaps) - 1))

    def _refuse_if_off(
        self, name: str, scores: Floats, is_given: Mask, precision: float = 0.0
    ) -> Mask:
        low, high = self.low, self.high
        if precision:
            low, high = low - precision * abs(low), high + precision * abs(high)
        is_off: Mask = is_given & ~((low <= scores) & (scores <= high))
        if self.rules.invalid == "error" and is_off.any():
            row = int(is_off.argmax())
            raise InputError(
                f"{cell_place(self.rows.batch, row, name)} is not on the scale, "
                f"{self.low[row]:g} to {self.high[row]:g}. Correct it, or leave it "
                "out with --invalid drop."
            )
        return is_off
