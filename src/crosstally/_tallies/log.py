"""The counts of a scored log, and the choices that fix what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import TEXT
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import MOST_LABELS, CellRules
from crosstally._errors import InputError, shown
from crosstally._kernels.interning import intern_integers
from crosstally._kernels.jit import Array
from crosstally._tallies.counts import Counts

MOST_KEYS = 5_000_000


@dataclass(frozen=True)
class Plan:
    """What is counted. A subject's cells are keyed by `key_columns`, then `label_columns`."""

    truth: str
    predicted: tuple[str, ...]
    by: tuple[str, ...] = ()
    weight: str | None = None
    rules: CellRules = field(default_factory=CellRules)
    on: tuple[str, ...] = ()
    unit: str | None = None
    baseline: str | None = None

    @property
    def key_columns(self) -> tuple[str, ...]:
        return (*self.by, self.unit) if self.unit else self.by

    @property
    def predictions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.predicted, *filter(None, [self.baseline])]))

    def label_columns(self, subject: str) -> tuple[str, ...]:
        if self.baseline and subject != self.baseline:
            return (self.truth, subject, self.baseline)
        return (self.truth, subject)

    @property
    def columns(self) -> tuple[str, ...]:
        labels = [name for subject in self.predicted for name in self.label_columns(subject)]
        weight = [self.weight] if self.weight else []
        return tuple(dict.fromkeys([*labels, *self.key_columns, *weight]))

    @property
    def choices(self) -> dict[str, Any]:
        """By keyword, what tallies must share for their sum to mean something."""
        return {
            "truth": self.truth,
            "predicted": sorted(self.predicted),
            "by": list(self.by),
            "weight": self.weight,
            "unit": self.unit,
            "baseline": self.baseline,
            "labels": self.rules.labels,
            "invalid": self.rules.invalid,
            "map": [f"{old!r}={new!r}" for old, new in self.rules.map],
            "round": self.rules.round,
            "missing": self.rules.missing or None,
            "as_text": self.rules.as_text,
        }


class FirstLabel(NamedTuple):
    """Whether a run of rows holds numbers or text, and where its first such label is."""

    kind: str
    place: str


def mixed_types(first_label_seen: FirstLabel) -> InputError:
    mix = "text among numbers" if first_label_seen.kind == TEXT else "a number among text"
    return InputError(
        f"{first_label_seen.place} is {mix}. Translate it with --map, list it in --missing, compare all as "
        "text with --as-text, or declare the valid labels with --labels, and choose --invalid drop "
        "or wrong for the rest."
    )


def earliest_label(first_labels: Sequence[FirstLabel | None]) -> FirstLabel | None:
    """Refuses a later one of the other kind."""
    seen = [first_label_seen for first_label_seen in first_labels if first_label_seen]
    for first_label_seen in seen:
        if first_label_seen.kind != seen[0].kind:
            raise mixed_types(first_label_seen)
    return seen[0] if seen else None


@dataclass
class LogCounts:
    plan: Plan
    counts: dict[str, Counts]
    read: int
    orders: frozenset[tuple[Any, ...]] = frozenset()  # Of ordered categoricals.
    first_label_seen: FirstLabel | None = None
    partners: list[Array] = field(default_factory=list)  # The rows of the joined table in use.
    joined: dict[str, Array] = field(default_factory=dict)  # By fingerprint, which rows were used.
    runs: tuple[str, ...] = ()
    notes: CellNotes = field(default_factory=CellNotes)
    joins_truth: bool = False

    @classmethod
    def merge(cls, parts: Sequence["LogCounts"]) -> "LogCounts":
        plan = parts[0].plan
        first_label_seen = earliest_label([part.first_label_seen for part in parts])
        counts = {
            name: Counts.merge([part.counts[name] for part in parts]) for name in plan.predicted
        }
        for subject, cells in counts.items():
            names = (*plan.key_columns, *plan.label_columns(subject))
            for at, (name, key) in enumerate(zip(names, cells.keys, strict=True)):
                check_distinct(key, name, at >= len(plan.key_columns))
        orders = frozenset().union(*(part.orders for part in parts))
        read = sum(part.read for part in parts)
        partners = [rows for part in parts for rows in part.partners]
        if partners:
            used = np.concatenate(partners)
            partners = [used[intern_integers(used)[1]]]
        joined: dict[str, Array] = {}
        for part in parts:
            joined |= {
                table: used | joined.get(table, False) for table, used in part.joined.items()
            }
        runs = tuple(run for part in parts for run in part.runs)
        notes = CellNotes.merge([part.notes for part in parts])
        joins_truth = any(part.joins_truth for part in parts)
        return cls(
            plan, counts, read, orders, first_label_seen, partners, joined, runs, notes, joins_truth
        )

    def __len__(self) -> int:
        return sum(map(len, self.counts.values())) + sum(map(len, self.partners))


def check_distinct(column: Coded, name: str, is_label: bool) -> None:
    limit, what = (MOST_LABELS, "labels") if is_label else (MOST_KEYS, "groups or units")
    bound = len(column if column.values is None else column.values)
    if bound > limit and len(intern_integers(column.codes)[1]) > limit:
        raise InputError(
            f"Column {shown(name)} has more distinct values than the limit of {limit:,} {what}. "
            "Is it an id column, or a continuous score?"
        )
