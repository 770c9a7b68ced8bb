"""The `--scale` option: the lowest and highest score of each row, and scores outside them."""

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

# How far beyond an end a prediction may stay. As in RSMTool, it still rounds to that end.
MARGIN = 0.4998
_ROUNDING = 1e-15  # A relative tolerance: in float64, 2.3 - 1.3 is just under 1.


@dataclass(frozen=True)
class ScoreScale:
    """A parsed `--scale LOW..HIGH`. Each end is a number or the name of a column."""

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

    def ends_for(self, rows: Rows, rules: CellRules) -> "ScaleEnds":
        """Read the two ends for every row of a batch."""
        low, high = (_read_end(end, rows, rules) for end in (self.low, self.high))
        if self.columns and (is_reversed := low > high).any():
            place = cell_place(rows.batch, int(is_reversed.argmax()), self.columns[0])
            raise InputError(f"{place} gives a --scale that does not run upwards.")
        return ScaleEnds(low, high, rows, rules)


def _read_end(end: float | str, rows: Rows, rules: CellRules) -> Floats:
    if not isinstance(end, str):
        return np.broadcast_to(np.float64(end), rows.batch.rows)
    ends = read_numbers(rows.batch, end, rules.for_settings, rows.notes)
    if not precision_of(rows.batch.columns[end]):
        return ends
    # By way of text, a float32 0.1 is the end 0.1.
    distinct, codes = np.unique(ends.astype(np.float32), return_inverse=True)
    return distinct.astype(str).astype(np.float64)[codes]


class ScaleEnds(NamedTuple):
    """The lowest and highest score for each row of a batch. An invalid end is NaN."""

    low: Floats
    high: Floats
    rows: Rows
    rules: CellRules

    def check_ratings(self, name: str, scores: Floats) -> Floats:
        """Return a rater's scores, with NaN for those off the scale if they may be dropped."""
        precision = precision_of(self.rows.batch.columns[name])
        is_off = self._off_scale(name, scores, ~np.isnan(scores), precision)
        return np.where(is_off, np.nan, scores) if is_off.any() else scores

    def clip_predictions(
        self, name: str, scores: Floats, is_used: Mask, margin: float = MARGIN
    ) -> Floats:
        """Clip predictions to [low - margin, high + margin].

        Without --clip, a prediction that is a whole step or more outside is invalid: an error, or
        NaN. The notes get the number of clipped predictions among the rows where `is_used`.
        """
        clipped = scores.clip(self.low - margin, self.high + margin)
        moved_rows = np.flatnonzero((clipped != scores) & ~np.isnan(clipped))
        outside = scores[moved_rows].astype(np.float64)
        # A prediction that is outside only by rounding error does not count as clipped.
        tolerance = (precision_of(self.rows.batch.columns[name]) + _ROUNDING) * abs(outside)
        is_clipped = is_used[moved_rows] & (abs(outside - clipped[moved_rows]) > tolerance)
        if not self.rules.clip:
            nearest_ends = outside.clip(self.low[moved_rows], self.high[moved_rows])
            is_far = abs(outside - nearest_ends) + tolerance >= self._steps(
                nearest_ends, outside > nearest_ends
            )
            if self.rules.invalid == "error" and is_far.any():
                row = int(moved_rows[is_far.argmax()])
                reason = self.rules.far_outside(self.low[row], self.high[row])
                raise InputError(f"{cell_place(self.rows.batch, row, name)} {reason}")
            clipped[moved_rows[is_far]] = np.nan
            is_clipped &= ~is_far
        self.rows.notes.clipped[name] = int(is_clipped.sum())
        return clipped

    def check_labels(self) -> None:
        """Refuse an end that is not a declared label or, without --labels, a whole number."""
        for end in np.unique([self.low, self.high]).tolist():
            allowed = self.rules.label_set.allowed
            if not (math.isnan(end) or (end % 1 == 0 if allowed is None else end in allowed)):
                raise InputError(
                    f"An end of --scale is {end:g}, which is no label. Declare every label with "
                    "--labels, or use --continuous."
                )

    def fit_labels(self, name: str, labels: Coded, is_used: Mask | None) -> Coded:
        """Hold each row's label to that row's scale.

        With --round, predictions are clipped. Any other label off the scale is invalid. For
        predictions, `is_used` says which rows have a valid truth. For ratings it is None.
        """
        compact = labels.compact()
        distinct_labels = compact.listed()
        is_label = np.array([not isinstance(label, Mark) for label in distinct_labels], np.bool_)
        numbers = [
            math.nan if isinstance(label, str | Mark) else float(label) for label in distinct_labels
        ]
        scores, codes = np.array(numbers)[compact.codes], compact.codes.astype(np.int64)
        if is_used is not None and self.rules.round:
            unrounded = self.rules.numbers(self.rows.batch.columns[name])
            clipped = self.clip_predictions(
                name, np.where(np.isnan(scores), np.nan, unrounded), is_used, 0
            )
            scores[np.isnan(clipped)] = np.nan
            # Labels beyond an end are recoded as that end.
            is_outside = (scores < self.low) | (scores > self.high)
            scores = scores.clip(self.low, self.high)
            ends, end_codes = np.unique(scores[is_outside], return_inverse=True)
            codes[is_outside] = len(distinct_labels) + end_codes
            distinct_labels += map(plain, ends.tolist())
        # Whatever is still off the scale gets the code of a mark.
        is_wrong = is_used is not None and self.rules.invalid == "wrong"
        codes[self._off_scale(name, scores, is_label[compact.codes])] = len(distinct_labels)
        distinct_labels.append(Mark.WRONG if is_wrong else Mark.LEFT_OUT)
        used = Coded(codes).compact()
        return coded_labels(used.codes, [distinct_labels[code] for code in used.values.tolist()])

    def _steps(self, ends: Floats, is_upper: Mask) -> Floats | float:
        """The gap between each end and the declared label next to it on the scale, or else 1."""
        labels = np.sort([x for x in self.rules.labels or () if not isinstance(x, str)])
        if len(labels) < 2:
            return 1.0
        gaps = np.diff(labels.astype(np.float64))
        return np.take(gaps, (labels.searchsorted(ends) - is_upper).clip(0, len(gaps) - 1))

    def _off_scale(self, name: str, scores: Floats, is_given: Mask, precision: float = 0.0) -> Mask:
        """Find the given scores that are off the scale. With --invalid error, refuse the first."""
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
