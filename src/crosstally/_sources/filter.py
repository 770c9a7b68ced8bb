"""`--where`: keep only some rows."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Mask
from crosstally._encoding.cells import MISSING, decimal_comma, numbers_in, read_cell
from crosstally._encoding.columns import encode
from crosstally._encoding.key_rules import DEFAULT_KEY_RULES, KeyRules
from crosstally._encoding.keys import as_keys, key_text
from crosstally._encoding.rules import DECIMAL_COMMA
from crosstally._errors import InputError, listing, shown
from crosstally._sources.equality import equals_any
from crosstally._sources.fields import taken
from crosstally._sources.parts import Batch, cell_place

_RULE = re.compile(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MOST_SEEN = 12


class Condition(NamedTuple):
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: Any) -> "Condition":
        if not (match := _RULE.fullmatch(str(text))) or not match[1].strip():
            raise InputError(
                f"--where {shown(text)} is not a column, then =, !=, <, <=, > or >=, then a value. "
                "In a shell, quote it: 'seconds<60'."
            )
        column, sign, value = match.groups()
        if sign in _ORDERINGS and type(read_cell(value)) not in (int, float):
            raise InputError(f"--where {shown(text)} needs a number after {sign}.")
        return cls(column.strip(), "=" if sign == "==" else sign, key_text(value))


@dataclass(frozen=True)
class RowFilter:
    conditions: tuple[Condition, ...]
    allows_invalid: bool  # Whether text where a number should be just fails its condition.
    key_rules: KeyRules = DEFAULT_KEY_RULES

    @classmethod
    def from_option(
        cls, where: Any, invalid: str, key_rules: KeyRules = DEFAULT_KEY_RULES
    ) -> "RowFilter":
        texts = (
            [where] if isinstance(where, str) or not isinstance(where, Iterable | None) else where
        )
        conditions = tuple(sorted(set(map(Condition.parse, texts or ()))))
        return cls(conditions, invalid != "error", key_rules)

    @property
    def texts(self) -> list[str]:
        return ["".join(condition) for condition in self.conditions]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    def apply(self, batch: Batch) -> Batch:
        if not self.conditions:
            return batch
        keep = np.ones(batch.rows, np.bool_)
        for name in self.columns:
            keep &= self._equalities_hold(batch, name)
        # Cells are checked in the rows that the equalities keep, whatever other comparisons say.
        is_checked = keep.copy()
        for name, sign, value in self.conditions:
            if sign in _ORDERINGS:
                numbers = numbers_in(batch.columns[name])
                self._check_numbers(batch, name, (is_checked & np.isnan(numbers)).nonzero()[0])
                # The limit gets the column's precision: a float32 0.1 is above the float64 0.1.
                with np.errstate(over="ignore"):
                    limit = numbers.dtype.type(read_cell(value))
                keep &= _ORDERINGS[sign](numbers, limit)
        return batch.only(keep, "filtered")

    def values_in(self, batch: Batch) -> dict[str, list[str]]:
        """A few values of each column, for the error if no row is kept."""
        keys = {name: as_keys(encode(batch.columns[name]), name).compact() for name in self.columns}
        return {name: key.values[: _MOST_SEEN + 1].to_pylist() for name, key in keys.items()}

    def refusal(self, origin: str, seen: dict[str, list[str]]) -> InputError:
        columns = "; ".join(
            f"{shown(name)} holds {listing(values[:_MOST_SEEN], _MOST_SEEN)}"
            + (" and more" if len(values) > _MOST_SEEN else "")
            for name, values in seen.items()
        )
        return InputError(f"--where {listing(self.texts)} keeps no row of {origin}: {columns}.")

    def _equalities_hold(self, batch: Batch, name: str) -> Mask | bool:
        """Whether each cell equals any value of the column's `=` rules, and none of its `!=`."""
        wanted, unwanted = (
            [value for column, sign, value in self.conditions if (column, sign) == (name, which)]
            for which in ("=", "!=")
        )
        if not (wanted or unwanted):
            return True
        keys = as_keys(encode(batch.columns[name]), name)
        # One entry for each distinct key. The sign only words the errors.
        holds = ~equals_any(batch, name, keys, "!=", unwanted, self.key_rules)
        if wanted:
            holds &= equals_any(batch, name, keys, "=", wanted, self.key_rules)
        return holds.take(keys.codes)

    def _check_numbers(self, batch: Batch, name: str, rows: Any) -> None:
        def is_refused(value: Any) -> bool:
            text = key_text(value).strip()
            return decimal_comma(text) is not None or not (self.allows_invalid or text in MISSING)

        if not len(rows):
            return
        if refused := encode(taken(batch.columns[name], rows)).first_row(is_refused):
            position, value = refused
            cause = "is not a number, which --where needs. Leave such rows out with --invalid drop."
            if decimal_comma(value) is not None:
                cause = DECIMAL_COMMA
            raise InputError(f"{cell_place(batch, int(rows[position]), name)} {cause}")


def add_values(first: dict[str, list[str]], second: dict[str, list[str]]) -> dict[str, list[str]]:
    """Merge two results of `RowFilter.values_in`."""
    return {
        name: list(dict.fromkeys([*first.get(name, ()), *second.get(name, ())]))[: _MOST_SEEN + 1]
        for name in first | second
    }
