"""What a run of `clusters` reads."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crosstally._arrays import Mask
from crosstally._commands.clusters.matching import noise_id
from crosstally._commands.inputs import Inputs
from crosstally._encoding.coded import Coded
from crosstally._encoding.key_rules import KeyRules
from crosstally._encoding.keys import as_keys, normalized_keys
from crosstally._encoding.labels import Label, Mark, other_than
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import WRONG, CellRules
from crosstally._errors import InputError, shown
from crosstally._formulas.cluster_names import k_in_name
from crosstally._kinds.given import names_in, one_name
from crosstally._options import Options
from crosstally._sources.filter import RowFilter
from crosstally._sources.names import expand, matches
from crosstally._tallies.keys import Keys

Pair = tuple[str, str]
# Options of other commands, which an error message must not advise.
_LACKED = ("--labels", "--map", "--round", WRONG)


@dataclass(frozen=True)
class ClusterPlan:
    features: tuple[str, ...]
    assignments: tuple[str, ...]
    by: tuple[str, ...]
    noise: Label | None
    rules: CellRules
    key_rules: KeyRules
    row_filter: RowFilter
    standardizes: bool | None  # None if the user did not say.

    @classmethod
    def from_options(cls, options: Options, inputs: Inputs) -> "ClusterPlan":
        scoring = options.scoring
        rules = replace(
            CellRules.from_options(options.cells, scoring),
            unavailable_flags=_LACKED,
            for_fractions="correct the ids",
        )
        by = names_in(one_name(scoring.by, "--by"), "--by", inputs.column_names)
        if len(by) > 1:
            raise InputError("clusters takes one --by column, which names the splits.")
        feature_globs = names_in(scoring.features, "--features", inputs.column_names, required=True)
        assignment_globs = names_in(
            scoring.assignments, "--assignments", inputs.column_names, required=True
        )
        on = names_in(options.reading.on, "--on", inputs.column_names)
        wanted = [*feature_globs, *assignment_globs, *by, *on]
        if not inputs.log.column_names(wanted):
            raise InputError(f"{inputs.log.name} has no data rows.")
        names = inputs.column_names(wanted)
        features = expand(feature_globs, names, "--features")
        assignments = expand(assignment_globs, names, "--assignments")
        others = [matches(name, names) for name in (*assignments, *by, *on)]
        for name in features:
            if matches(name, names) in others:
                raise InputError(
                    f"Column {shown(name)} matches --features, but is also an assignment, a --by "
                    "column or a key. Narrow the pattern."
                )
        noise = None if scoring.noise is None else rules.option_cell(scoring.noise)
        key_rules = KeyRules.from_options(options.cells)
        row_filter = RowFilter.from_option(scoring.where, rules.invalid, key_rules)
        standardizes = None if scoring.standardize is None else bool(scoring.standardize)
        return cls(features, assignments, by, noise, rules, key_rules, row_filter, standardizes)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.features, *self.assignments, *self.by]))

    @cached_property
    def pairs(self) -> list[Pair]:
        """Columns whose names end in the same number, or every pair if none ends in a number."""
        numbered = any(k_in_name(name) is not None for name in self.assignments)
        return [
            (a, b)
            for a, b in itertools.combinations(self.assignments, 2)
            if not numbered or (k_in_name(a) is not None and k_in_name(a) == k_in_name(b))
        ]

    def read(self, value: Any) -> Any:
        """Read a cell as an id. Noise is left out first, since it may be a word among numbers."""
        label = self.rules.read(value, is_prediction=False)
        return Mark.LEFT_OUT if label == noise_id(self.noise) else label

    def splits(self, columns: Iterable[Coded]) -> tuple[Coded, ...]:
        """The cells of the `by` column, if there is one, with one spelling for each split."""
        return tuple(normalized_keys(key, self.key_rules) for key in map(as_keys, columns, self.by))

    def parse_keys(self, keys: Keys, notes: CellNotes | None = None) -> tuple[Keys, Mask]:
        """The keys with splits as text and ids as labels, and a mask of the real clusters."""
        labels = {
            axis: self.rules.parse(key, is_prediction=False, notes=notes)
            for axis, key in keys.axes.items()
        }
        unwanted = (noise_id(self.noise), Mark.LEFT_OUT)
        keep = np.logical_and.reduce(
            [other_than(key, x) for key in labels.values() for x in unwanted]
        )
        return Keys(self.splits(keys.groups), axes=labels), keep
