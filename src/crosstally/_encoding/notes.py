"""What reading a log's cells showed, beyond their labels. It adds like a tally."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crosstally._encoding.labels import Label


class FarValues(NamedTuple):
    """Values that lay a whole step or more outside the scale."""

    rows: int
    example: float


@dataclass
class CellNotes:
    mapped: set[str] = field(default_factory=set)  # The reprs of the `--map` keys that were met.
    spellings: set[tuple[Label, int]] = field(default_factory=set)  # Numbers and their padding.
    clipped: Counter[str] = field(default_factory=Counter)  # By column.
    far: dict[str, FarValues] = field(default_factory=dict)  # By column.
    uncounted_runs: int = 0  # Runs that were saved without these notes.

    @classmethod
    def merge(cls, parts: Sequence["CellNotes"]) -> "CellNotes":
        total = cls()
        for part in parts:
            total.mapped |= part.mapped
            total.spellings |= part.spellings
            total.clipped += part.clipped
            total.uncounted_runs += part.uncounted_runs
            for name, (rows, example) in part.far.items():
                earlier = total.far.get(name, FarValues(0, example))
                total.far[name] = earlier._replace(rows=earlier.rows + rows)
        return total
