"""What a run of `score` tallies: a kind, and what all kinds share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._commands.options import ColumnNames, GivenOptions, flag_of, names_in, one_name
from crosstally._encoding.coded import Coded
from crosstally._encoding.key_rules import DEFAULT_KEY_RULES, KeyRules
from crosstally._encoding.keys import encode_keys, integers_as_keys
from crosstally._encoding.notes import CellNotes
from crosstally._errors import InputError, shown
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Mask
from crosstally._kinds.bad_cells import read_weights
from crosstally._kinds.identifiers import blank_rows, missing_identifier
from crosstally._kinds.kind import Kind, Rows, predictions_of
from crosstally._kinds.listed import KINDS
from crosstally._sources.filter import RowFilter
from crosstally._sources.parts import Batch
from crosstally._tallies.account import RowAccount, run_key
from crosstally._tallies.keys import Cells, Keys, Subject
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
    identifiers: tuple[str, ...] = ()  # Columns of `by` that must not be blank, as a unit must not.
    key_rules: KeyRules = DEFAULT_KEY_RULES

    @classmethod
    def from_options(cls, options: Mapping[str, Any], columns: ColumnNames | None = None) -> "Plan":
        """From the keywords of `score`, or from those that a tally was saved with."""
        kind, key_rules = _kind_for(options), KeyRules.from_options(options)
        if "as_text" not in kind.keywords:  # Its cells are numbers, so only keys can be text.
            options = {**options, "as_text": False}
        given = GivenOptions(options, columns)
        plan = cls(
            kind.from_options(given),
            names_in(options["by"], "--by", columns),
            one_name(options["unit"], "--unit"),
            one_name(options["weight"], "--weight"),
            RowFilter.from_option(options["where"], given.rules.invalid, key_rules),
            names_in(options.get("subgroup"), "--subgroup", columns),
            key_rules=key_rules,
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
        return own | shared | self.kind.rules.options() | own | {"as_text": self.key_rules.as_text}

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
        keys, account, notes = (
            self._keys(batch),
            RowAccount(batch.read, batch.filtered),
            CellNotes(),
        )
        empty_groups: dict[Subject, Cells] = {}
        if (is_unidentified := self._unidentified(batch, keys)).any():
            left_out = keys.take(is_unidentified)
            if self.has_runs:
                _record_invalid_in_runs(left_out, account)
            if not (self.identifiers or self.kind.keys):
                empty_groups = self._invalid_cells(left_out)
            batch = batch.only(~is_unidentified, "invalid")
            keys = self._keys(batch)
        weights = read_weights(batch, self.weight, self.kind.rules) if self.weight else None
        rows = Rows(batch, keys, weights, account, notes, self.has_runs, self.has_intervals)
        cells = {subject: _with_text_keys(own) for subject, own in self.kind.tally(rows).items()}
        for subject, invalid_cells in empty_groups.items():
            cells[subject] = invalid_cells.merge([cells[subject], invalid_cells])
        for name in (*predictions_of(self.kind), *self.kind.seconds):
            account.record(name, 0, batch.invalid)
        return LogCells(self.kind.name, self.options, self.group_columns, cells, account, notes)

    def _keys(self, batch: Batch) -> Keys:
        def encoded(name: str, is_identifier: bool) -> Coded:
            column = batch.columns[name]
            return encode_keys(column, name, self.key_rules, is_identifier=is_identifier)

        identifiers = (*self.identifiers, *self.kind.keys)
        groups = tuple(encoded(name, name in identifiers) for name in self.group_columns)
        return Keys(groups, encoded(self.unit, True) if self.unit else None)

    def _unidentified(self, batch: Batch, keys: Keys) -> Mask:
        """The rows that lack an identifier or their unit. By default they are refused."""
        groups = dict(zip(self.group_columns, keys.groups, strict=True))
        blanks = {name: blank_rows(groups[name]) for name in self.identifiers}
        if self.unit and keys.unit is not None and self.unit not in blanks:
            blanks[self.unit] = blank_rows(keys.unit)
            if batch.unmatched is not None and self.kind.rules.invalid == "wrong":
                # An absent prediction counts as wrong, although its unit went missing with it.
                blanks[self.unit] &= ~batch.unmatched
        is_unidentified = np.zeros(batch.rows, np.bool_)
        for name, is_blank in blanks.items():
            if self.kind.rules.invalid == "error" and is_blank.any():
                consequence = "so the row cannot be matched with others"
                raise missing_identifier(batch, int(is_blank.argmax()), name, consequence)
            is_unidentified |= is_blank
        return is_unidentified

    def _invalid_cells(self, keys: Keys) -> dict[Subject, Cells]:
        """Cells with no valid row, so that a group that lost all its rows still fails its gates."""
        count = len(keys.columns[0])
        batch = Batch(dict.fromkeys(self.kind.columns, pa.nulls(count, pa.string())), count, str)
        rules = replace(self.kind.rules, invalid="drop", map=())
        kind = replace(self.kind, rules=rules)  # type: ignore[type-var]
        weights = np.zeros(count) if self.weight else None
        rows = Rows(batch, keys, weights, RowAccount(), CellNotes(), False, self.has_intervals)
        return {subject: _with_text_keys(cells) for subject, cells in kind.tally(rows).items()}


def _record_invalid_in_runs(keys: Keys, account: RowAccount) -> None:
    runs = integers_as_keys(keys.groups[-1]).compact()
    counts = count_by(runs.codes, len(runs.values))
    for run, count in zip(runs.values.to_pylist(), counts, strict=True):
        if run:
            account.record(run_key(run), 0, count)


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
    if foreign := sorted(others & given - {"as_text"}):
        raise InputError(f"{flag_of(foreign[0])} cannot go with {flag_of(kinds[0].keywords[0])}.")
    return kinds[0]
