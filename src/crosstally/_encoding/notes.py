"""Facts that are noted while cells are read. They are merged across batches, like a tally."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crosstally._encoding.labels import TEXT, Label
from crosstally._errors import InputError


class FarValues(NamedTuple):
    """Values that an older tally clipped from a whole step or more outside the scale."""

    rows: int
    example: float


class Span(NamedTuple):
    """The range of a column's numbers, and whether any is fractional."""

    low: float
    high: float
    has_fractions: bool

    def widened(self, other: "Span") -> "Span":
        ends = min(self.low, other.low), max(self.high, other.high)
        return Span(*ends, self.has_fractions or other.has_fractions)


class FirstLabel(NamedTuple):
    """Whether some rows hold numbers or text, and where their first label is."""

    type: str
    place: str
    ways_out: str = "Score the logs again with the same kind of labels."  # If types are mixed.


@dataclass
class CellNotes:
    first_label: FirstLabel | None = None
    orders: set[tuple[Any, ...]] = field(default_factory=set)  # Of ordered categoricals.
    mapped: set[str] = field(default_factory=set)  # The reprs of the `--map` keys that were met.
    spellings: set[tuple[int, str]] = field(default_factory=set)  # Numbers, each with a code or "".
    # These four are by column.
    clipped: Counter[str] = field(default_factory=Counter)
    far: dict[str, FarValues] = field(default_factory=dict)
    spans: dict[str, Span] = field(default_factory=dict)
    improper: Counter[str] = field(default_factory=Counter)  # Rows that hold no probabilities.
    truths: set[Label] = field(default_factory=set)  # Of a kind whose cells do not keep them.
    caveats: set[str] = field(default_factory=set)  # Warnings that come with a saved tally.
    single_precision: set[str] = field(default_factory=set)  # Columns that were float32.

    @classmethod
    def merge(cls, parts: Sequence["CellNotes"]) -> "CellNotes":
        total = cls(earliest_label(part.first_label for part in parts))
        for part in parts:
            total.orders |= part.orders
            total.mapped |= part.mapped
            total.spellings |= part.spellings
            total.clipped += part.clipped
            total.improper += part.improper
            total.truths |= part.truths
            total.single_precision |= part.single_precision
            total.caveats |= part.caveats
            for name, (rows, example) in part.far.items():
                earlier = total.far.get(name, FarValues(0, example))
                total.far[name] = earlier._replace(rows=earlier.rows + rows)
            for name, span in part.spans.items():
                total.spans[name] = span.widened(total.spans.get(name, span))
        return total


def earliest_label(labels: Iterable[FirstLabel | None]) -> FirstLabel | None:
    """Return the first label, and refuse a later one of the other type."""
    seen = [label for label in labels if label]
    for label in seen:
        if label.type != seen[0].type:
            raise mixed_types(label)
    return seen[0] if seen else None


def mixed_types(label: FirstLabel) -> InputError:
    mix = "text among numbers" if label.type == TEXT else "a number among text"
    return InputError(f"{label.place} is {mix}. {label.ways_out}")
