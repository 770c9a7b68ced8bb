"""What a run of `clusters` reads, and what is asked of it."""

import itertools
import re
from collections.abc import Iterable, Mapping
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
from crosstally._formulas import clustering
from crosstally._formulas.metric import Metric, metric_named
from crosstally._kinds.given import names_in, one_name
from crosstally._results.gates import SIZE, Rule, need_bounds, parse_rules
from crosstally._results.intervals import Intervals
from crosstally._sources.filter import RowFilter
from crosstally._sources.names import expand, matches
from crosstally._tallies.keys import Keys

Pair = tuple[str, str]
CONFIRMED = Rule("confirmed", replace(SIZE, name="confirmed"), None, None, False, "value", ">=", 1)
_LACKED = ("--labels", "--map", "--round", WRONG)


@dataclass(frozen=True)
class ClusterQuestions:
    metrics: tuple[Metric, ...]
    rules: tuple[Rule, ...]
    intervals: Intervals | None

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "ClusterQuestions":
        if (invalid := options["invalid"]) not in ("error", "drop"):
            raise InputError(f"--invalid must be 'error' or 'drop' for clusters, not {invalid!r}.")
        texts = [options["require"]] if isinstance(options["require"], str) else options["require"]
        rules = tuple(map(_rule, texts or ()))
        chosen = [
            metric_named(x, clustering.METRICS) for x in names_in(options["metrics"], "--metrics")
        ]
        chosen = chosen or [clustering.DAVIES_BOULDIN, clustering.CLUSTER_KAPPA]
        chosen += [rule.metric for rule in rules if rule.metric.name in clustering.METRICS]
        intervals = Intervals.if_wanted(options, ["robust"], need_bounds(rules))
        return cls(tuple(dict.fromkeys(chosen)), rules, intervals)


def _rule(text: Any) -> Rule:
    if str(text).strip() == CONFIRMED.text:
        return CONFIRMED
    [rule] = parse_rules([text], clustering.METRICS)
    if rule.is_paired and not rule.metric.is_paired:
        raise rule.refusal("asks for a difference, but clusters has no baseline.")
    return rule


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
    def from_options(cls, options: Mapping[str, Any], inputs: Inputs) -> "ClusterPlan":
        rules = replace(
            CellRules.from_options(options), lacks=_LACKED, for_fractions="correct the ids"
        )
        by = names_in(one_name(options["by"], "--by"), "--by", inputs.column_names)
        if len(by) > 1:
            raise InputError("clusters takes one --by column, which names the splits.")
        globs = [
            names_in(options[name], f"--{name}", inputs.column_names, required=True)
            for name in ("features", "assignments")
        ]
        on = names_in(options["on"], "--on", inputs.column_names)
        wanted = [*globs[0], *globs[1], *by, *on]
        if not inputs.log.column_names(wanted):
            raise InputError(f"{inputs.log.name} has no data rows.")
        names = inputs.column_names(wanted)
        features, assignments = map(expand, globs, [names] * 2, ["--features", "--assignments"])
        others = [matches(name, names) for name in (*assignments, *by, *on)]
        for name in features:
            if matches(name, names) in others:
                raise InputError(
                    f"Column {shown(name)} matches --features, but is also an assignment, a --by "
                    "column or a key. Narrow the pattern."
                )
        noise = None if options["noise"] is None else rules.option_cell(options["noise"])
        key_rules = KeyRules.from_options(options)
        row_filter = RowFilter.from_option(options["where"], rules.invalid, key_rules)
        standardizes = None if options["standardize"] is None else bool(options["standardize"])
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
        """Noise may be a word among numbers, so it is given no kind."""
        label = self.rules.read(value, is_prediction=False)
        return Mark.LEFT_OUT if label == noise_id(self.noise) else label

    def splits(self, columns: Iterable[Coded]) -> tuple[Coded, ...]:
        """The cells of the `by` column, if there is one, with one spelling for each split."""
        return tuple(normalized_keys(key, self.key_rules) for key in map(as_keys, columns, self.by))

    def parse_keys(self, keys: Keys, notes: CellNotes | None = None) -> tuple[Keys, Mask]:
        """With groups as text and assignments as labels, and which entries are real clusters."""
        labels = {
            axis: self.rules.parse(key, is_prediction=False, notes=notes)
            for axis, key in keys.axes.items()
        }
        unwanted = (noise_id(self.noise), Mark.LEFT_OUT)
        keep = np.logical_and.reduce(
            [other_than(key, x) for key in labels.values() for x in unwanted]
        )
        return Keys(self.splits(keys.groups), axes=labels), keep


def k_in_name(name: str) -> int | None:
    number = re.search(r"[0-9]+$", name)
    return int(number[0]) if number else None


def method_in_name(name: str) -> str:
    return name.rstrip("0123456789").rstrip("_-.= ") or "k"
