"""The ends of the scale, which may differ from row to row, and what lies beyond them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crosstally._encoding.cells import numbers_in, read_cell
from crosstally._encoding.coded import Coded, coded_labels
from crosstally._encoding.labels import Mark, plain
from crosstally._encoding.notes import FarValues
from crosstally._encoding.rules import CellRules
from crosstally._errors import InputError, shown
from crosstally._kernels.jit import Floats, Mask
from crosstally._kinds.kind import Rows
from crosstally._kinds.number_cells import read_numbers
from crosstally._sources.parts import cell_place

# As in RSMTool: a trimmed score still rounds to the end of the scale.
MARGIN = 0.4998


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
        # An end of 0 is no missing score, even where a score of 0 is.
        plain_rules = CellRules(invalid=rules.invalid)
        low, high = (
            read_numbers(rows.batch, end, plain_rules, rows.notes)
            if isinstance(end, str)
            else np.broadcast_to(np.float64(end), rows.batch.rows)
            for end in (self.low, self.high)
        )
        if self.columns and (is_reversed := low > high).any():
            place = cell_place(rows.batch, int(is_reversed.argmax()), self.columns[0])
            raise InputError(f"{place} gives a --scale that does not run upwards.")
        return Ends(low, high, rows, rules)


class Ends(NamedTuple):
    """For each row of a batch. They are NaN where their own cells are invalid."""

    low: Floats
    high: Floats
    rows: Rows
    rules: CellRules

    def checked(self, name: str, scores: Floats) -> Floats:
        """A rater's scores, with NaN for those off the scale."""
        is_off = self._refuse_if_off(name, scores, ~np.isnan(scores))
        return np.where(is_off, np.nan, scores) if is_off.any() else scores

    def trimmed(self, name: str, scores: Floats, is_used: Mask, margin: float = MARGIN) -> Floats:
        """Predictions within a margin of the scale. Those that are used and had to move count."""
        kept = scores.clip(self.low - margin, self.high + margin)
        moved = np.flatnonzero((kept != scores) & is_used & ~np.isnan(kept))
        self.rows.notes.clipped[name] = len(moved)
        beyond = scores[moved]
        if len(far := beyond[(beyond <= self.low[moved] - 1) | (beyond >= self.high[moved] + 1)]):
            self.rows.notes.far[name] = FarValues(len(far), float(far[0]))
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
            cells = numbers_in(self.rows.batch.columns[name])
            is_plain = ~(np.isnan(cells + scores) | self.rules.names_any_of(cells))
            self.trimmed(name, np.where(is_plain, cells, scores), is_used, 0)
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

    def _refuse_if_off(self, name: str, scores: Floats, is_given: Mask) -> Mask:
        is_off: Mask = is_given & ~((self.low <= scores) & (scores <= self.high))
        if self.rules.invalid == "error" and is_off.any():
            row = int(is_off.argmax())
            raise InputError(
                f"{cell_place(self.rows.batch, row, name)} is not on the scale, "
                f"{self.low[row]:g} to {self.high[row]:g}. Correct it, or leave it "
                "out with --invalid drop."
            )
        return is_off
