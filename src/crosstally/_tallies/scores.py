"""Cells that hold a true class and the scores that were given, for ranking metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._errors import InputError
from crosstally._kernels.counting import count_cells
from crosstally._tallies.keys import Keys

MOST_SCORES = 100_000_000
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(slots=True)
class Scores:
    """`Cells` that may repeat, and are in no order.

    Most scores occur once, and looking for duplicates would cost more than ranking them. So equal
    cells are added only when a sample shows that this would free half the memory.
    """

    keys: Keys
    rows: Integers
    weights: Floats | None
    truth: Codes
    scores: Floats  # A column for each subject and class.

    @classmethod
    def from_rows(
        cls, keys: Keys, truth: Codes, scores: Floats, weights: Floats | None
    ) -> "Scores":
        return cls(keys, np.ones(len(truth), np.uint8), weights, truth, scores)._deduplicated()

    @classmethod
    def merge(cls, parts: Sequence["Scores"]) -> "Scores":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        tables = [part.to_columns() for part in parts]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        total = cls.from_columns(
            Keys.concatenate([part.keys for part in parts]), columns
        )._deduplicated()
        if total.scores.size > MOST_SCORES:
            raise InputError(
                f"A subject has more distinct scores than the limit of {MOST_SCORES:,}. Round "
                "them with --digits, such as 4."
            )
        return total

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Mask | slice) -> "Scores":
        if not isinstance(keep, slice) and keep.all():
            return self
        kept = {name: column[keep] for name, column in self.to_columns().items()}
        return self.from_columns(self.keys.take(keep), kept)

    def with_keys(self, keys: Keys) -> "Scores":
        return replace(self, keys=keys)

    regrouped = with_keys

    def to_columns(self) -> dict[str, Array]:
        columns: dict[str, Array] = {"rows": self.rows, "class": self.truth, "scores": self.scores}
        return columns | ({} if self.weights is None else {"weight": self.weights})

    @classmethod
    def from_columns(cls, keys: Keys, columns: Mapping[str, Any]) -> "Scores":
        return cls(
            keys, columns["rows"], columns.get("weight"), columns["class"], columns["scores"]
        )

    def _deduplicated(self) -> "Scores":
        """Add up equal cells, if that is likely to halve their number. Scores compare by bits."""
        keys = [key.codes for key in self.keys.columns]
        columns = [*keys, self.truth, *self.scores.view(np.int64).T]
        if len(self) < 2 or 2 * _distinct_estimate(columns) > len(self):
            return self
        codes, rows, weights = count_cells(columns, self.rows, self.weights)
        truth, *bits = codes[len(keys) :]
        scores = np.stack(bits, axis=1, dtype=np.int64).view(np.float64)
        return Scores(self.keys.with_codes(codes[: len(keys)]), rows, weights, truth, scores)


def _distinct_estimate(columns: Sequence[Codes]) -> float:
    """Chao's (1984) estimate of the number of distinct rows: d + f₁² / (2 f₂ + 1).

    A sample has d distinct rows, of which f₁ occur once and f₂ twice. The second term is capped at
    f₁ scaled up to all the rows.
    """
    rows = len(columns[0])
    sample = np.sort(np.random.default_rng(0).integers(0, rows, 8 * int(rows**0.5)))
    sample = sample[np.diff(sample, prepend=-1) > 0]
    hashes = np.zeros(len(sample), np.uint64)
    for column in columns:
        hashes = (hashes ^ (hashes >> 32) ^ column[sample].astype(np.uint64)) * _HASH_MULTIPLIER
    counts = np.unique(hashes, return_counts=True)[1]
    once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
    return float(len(counts) + min(once**2 / (2 * twice + 1), rows * once / len(sample)))
