"""What a run of `score` tallies: a kind, and what all kinds share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crosstally._commands.options import ColumnNames, GivenOptions, flag_of, names_in, one_name
from crosstally._encoding.keys import encode_keys, integers_as_keys
from crosstally._encoding.notes import CellNotes
from crosstally._errors import InputError, shown
from crosstally._kinds.bad_cells import read_weights
from crosstally._kinds.kind import Kind, Rows, predictions_of
from crosstally._kinds.listed import KINDS
from crosstally._sources.filter import RowFilter
from crosstally._sources.parts import Batch
from crosstally._tallies.account import RowAccount
from crosstally._tallies.keys import Cells, Keys
from crosstally._tallies.log import LogCells


@dataclass(frozen=True)
class Plan:
    kind: Kind
    by: tuple[str, ...]
    unit: str | None
    weight: str | None
    row_filter: RowFilter
    subgroups: tuple[str, ...]
    has_runs: bool = False  # Whether the last of `by` names each row's run.
    has_intervals: bool = True  # Whether any may be asked of the tally.

    @classmethod
    def from_options(cls, options: Mapping[str, Any], columns: ColumnNames | None = None) -> "Plan":
        """From the keywords of `score`, or from those that a tally was saved with."""
        given = GivenOptions(options, columns)
        plan = cls(
            _kind_for(options).from_options(given),
            names_in(options["by"], "--by", columns),
            one_name(options["unit"], "--unit"),
            one_name(options["weight"], "--weight"),
            RowFilter.from_option(options["where"], given.rules.invalid),
            names_in(options.get("subgroup"), "--subgroup", columns),
        )
        if both := [name for name in plan.subgroups if name in plan.by]:
            raise InputError(f"{shown(both[0])} cannot be in both --by and --subgroup.")
        return plan

    @cached_property
    def options(self) -> dict[str, Any]:
        shared = {"by": list(self.by), "weight": self.weight, "unit": self.unit}
        shared |= {"baseline": self.kind.baseline, "where": self.row_filter.texts}
        shared["subgroup"] = list(self.subgroups) or None
        own = self.kind.options()
        return own | shared | self.kind.rules.options() | own

    @property
    def group_columns(self) -> tuple[str, ...]:
        return *self.by, *self.subgroups, *self.kind.keys

    @property
    def key_columns(self) -> tuple[str, ...]:
        return (*self.group_columns, self.unit) if self.unit else self.group_columns

    @property
    def columns(self) -> tuple[str, ...]:
        names = [*self.kind.columns, *self.key_columns, self.weight]
        return tuple(dict.fromkeys(filter(None, names)))

    def tally(self, batch: Batch) -> LogCells:
        groups = tuple(encode_keys(batch.columns[name], name) for name in self.group_columns)
        keys = Keys(groups, encode_keys(batch.columns[self.unit], self.unit) if self.unit else None)
        weights = read_weights(batch, self.weight) if self.weight else None
        account, notes = RowAccount(batch.read, batch.filtered), CellNotes()
        rows = Rows(batch, keys, weights, account, notes, self.has_runs, self.has_intervals)
        cells = {subject: _with_text_keys(own) for subject, own in self.kind.tally(rows).items()}
        for name in (*predictions_of(self.kind), *self.kind.seconds):
            account.record(name, 0, batch.invalid)
        return LogCells(self.kind.name, self.options, self.group_columns, cells, account, notes)


def _with_text_keys(cells: Cells) -> Cells:
    groups, unit = tuple(map(integers_as_keys, cells.keys.groups)), cells.keys.unit
    return cells.with_keys(
        Keys(groups, None if unit is None else integers_as_keys(unit), cells.keys.axes)
    )


def _kind_for(options: Mapping[str, Any]) -> type[Kind]:
    given = {name for name, value in options.items() if value is not None and value is not False}
    kinds = [kind for kind in KINDS.values() if kind.keywords[0] in given]
    if not kinds:
        firsts = (kind.keywords[0] for kind in KINDS.values())
        ways = [flag_of(name) for name in firsts if options.get(name, False) is None]
        raise InputError(f"Name the columns to score, with {' or '.join(ways)}.")
    others = {name for kind in KINDS.values() for name in kind.keywords} - set(kinds[0].keywords)
    if foreign := sorted(others & given):
        raise InputError(f"{flag_of(foreign[0])} cannot go with {flag_of(kinds[0].keywords[0])}.")
    return kinds[0]
